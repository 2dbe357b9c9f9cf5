import java.time.Duration;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Runs one job with one change at a time. Each line of input has the change, the backend, the form
 * of savepoint to take, its folder, and a savepoint to start from or "-", with tabs between them.
 * The reply is "= " and the new savepoint, or "= failed".
 */
public final class Restores {
    static final int PATIENCE_SECONDS = 120;
    static final AtomicInteger processed = new AtomicInteger();

    public static final class Pair extends Tuple2<Long, Long> {
        public Pair() {
            super(1L, 1L);
        }
    }

    static final class Keeper extends RichMapFunction<Long, Long> implements CheckpointedFunction {
        final String change;

        Keeper(String change) {
            this.change = change;
        }

        public void initializeState(FunctionInitializationContext context) throws Exception {
            var store = context.getOperatorStateStore();
            var list = new ListStateDescriptor<>("list", Types.LONG);
            switch (change) {
                case "list_to_union" -> store.getUnionListState(list).add(1L);
                case "list_type" -> store.getListState(new ListStateDescriptor<>("list", Types.INT)).add(1);
                case "list_gone" -> {}
                default -> store.getListState(list).add(1L);
            }
            if (change.equals("broadcast_key"))
                store.getBroadcastState(new MapStateDescriptor<>("rules", Types.INT, Types.LONG)).put(1, 1L);
            else store.getBroadcastState(new MapStateDescriptor<>("rules", Types.LONG, Types.LONG)).put(1L, 1L);
        }

        public void snapshotState(FunctionSnapshotContext context) {}

        void keepValue(Long number) throws Exception {
            var states = getRuntimeContext();
            var value = new ValueStateDescriptor<>(change.equals("state_renamed") ? "other" : "value", Types.LONG);
            if (change.equals("ttl")) value.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofDays(1)).build());
            switch (change) {
                case "value_type" -> states.getState(new ValueStateDescriptor<>("value", Types.STRING)).update("");
                case "tuple" -> states.getState(new ValueStateDescriptor<>("value", Types.TUPLE(Types.LONG, Types.LONG))).update(new Pair());
                case "tuple_subclass" -> states.getState(new ValueStateDescriptor<>("value", Pair.class)).update(new Pair());
                case "value_to_list" -> states.getListState(new ListStateDescriptor<>("value", Types.LONG)).add(number);
                case "value_to_reducing" ->
                    states.getReducingState(new ReducingStateDescriptor<>("value", Long::sum, Types.LONG)).add(number);
                default -> states.getState(value).update(number);
            }
        }

        public Long map(Long number) throws Exception {
            var states = getRuntimeContext();
            if (!change.equals("not_keyed")) keepValue(number);
            if (change.equals("map_key")) states.getMapState(new MapStateDescriptor<>("map", Types.INT, Types.LONG)).put(1, 1L);
            else if (!change.equals("not_keyed"))
                states.getMapState(new MapStateDescriptor<>("map", Types.LONG, Types.LONG)).put(1L, 1L);
            processed.incrementAndGet();
            return number;
        }
    }

    static Long slowly(Long number) throws InterruptedException {
        Thread.sleep(5);
        return number;
    }

    static JobGraph graph(String change, String backend) throws Exception {
        Configuration config = new Configuration();
        config.setString("state.backend.type", backend);
        config.setString("restart-strategy.type", "none");
        config.setString("execution.buffer-timeout.interval", "1 ms");
        var env = new StreamExecutionEnvironment(config).setParallelism(1);
        DataStream<Long> numbers = env.fromSequence(0, Long.MAX_VALUE - 1)
                .uid(change.equals("source_renamed") ? "other" : "source")
                .map(Restores::slowly)
                .uid(change.equals("stateless_renamed") ? "renamed" : "stateless");
        if (change.equals("key_type")) numbers = numbers.keyBy(n -> (int) (n % 3), Types.INT);
        else if (!change.equals("not_keyed")) numbers = numbers.keyBy(n -> n % 3, Types.LONG);
        var keeper = numbers.map(new Keeper(change)).uid(change.equals("operator_renamed") ? "other" : "keeper");
        keeper.startNewChain().setMaxParallelism(change.equals("max_parallelism") ? 16 : 8).setParallelism(change.equals("rescaled") ? 2 : 1);
        var last = keeper.rebalance().map(n -> n).uid("last");
        if (!change.equals("max_parallelism_unset")) last.setMaxParallelism(change.equals("stateless_max_parallelism") ? 16 : 8);
        if (change.equals("operator_added")) keeper.keyBy(n -> n % 3, Types.LONG).map(new Keeper(change)).uid("added");
        if (change.equals("async")) Class.forName("AsyncState").getMethod("build", DataStream.class).invoke(null, numbers);
        return env.getStreamGraph().getJobGraph();
    }

    /**
     * A savepoint is declined until all tasks run, so it is tried until it works or the job fails.
     * If the job fails while one is under way, its master may stop without an answer, and a
     * MiniCluster's calls never time out. So the job's end also ends the wait.
     */
    static String takeSavepoint(MiniCluster cluster, JobID job, String[] words, CompletableFuture<JobResult> end) throws Exception {
        for (; !end.isDone(); Thread.sleep(10)) {
            if (processed.get() < 6) continue;
            var savepoint = cluster.triggerSavepoint(job, words[3], false, SavepointFormatType.valueOf(words[2]));
            try {
                if (CompletableFuture.anyOf(savepoint, end).get() instanceof String path) return path;
            } catch (ExecutionException declined) {
                System.err.println(declined);
            }
        }
        return null;
    }

    /** Only Flink's own verdict gives "failed". A job that neither works nor fails in time throws. */
    static String run(MiniCluster cluster, String[] words) throws Exception {
        JobGraph graph = graph(words[0], words[1]);
        if (!words[4].equals("-")) graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(words[4]));
        processed.set(0);
        JobID job = cluster.submitJob(graph).get(PATIENCE_SECONDS, TimeUnit.SECONDS).getJobID();
        var end = cluster.requestJobResult(job).orTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS);
        String savepoint = takeSavepoint(cluster, job, words, end);
        if (savepoint != null) cluster.cancelJob(job);
        end.get().getSerializedThrowable().ifPresent(Throwable::printStackTrace);
        return savepoint != null ? savepoint : "failed";
    }

    /** After an exception the JVM halts, since a cluster with a stuck job might never close. */
    static void serve(MiniCluster cluster, Scanner input) {
        try {
            while (input.hasNextLine()) System.out.println("= " + run(cluster, input.nextLine().split("\t")));
        } catch (Exception failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Configuration config = new Configuration();
        config.setString("rest.bind-port", "0");
        var builder = new MiniClusterConfiguration.Builder().setConfiguration(config).setNumSlotsPerTaskManager(4);
        try (var cluster = new MiniCluster(builder.build()); var input = new Scanner(System.in)) {
            cluster.start();
            serve(cluster, input);
        }
        System.exit(0);
    }
}
