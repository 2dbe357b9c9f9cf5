import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.runtime.checkpoint.MasterTriggerRestoreHook;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.checkpoint.WithMasterCheckpointHook;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Runs one of the {@link Pipelines}, or CLASS.METHOD, at a time on a mini-cluster. Each line of input
 * is a command, with tabs between its words, and each gets one line that starts with "= " in reply.
 */
public final class Jobs {
    static final AtomicLong next = new AtomicLong();
    static volatile long end;
    static volatile long pauseMillis;

    static MiniCluster cluster;
    static JobID job;

    /** Subtask 0 emits the numbers that it is fed. The others finish at once. */
    static final class Feed extends NumberSequenceSource {
        Feed() {
            super(0, 0);
        }

        @Override
        public SourceReader<Long, NumberSequenceSplit> createReader(SourceReaderContext context) {
            return new SourceReader<>() {
                public InputStatus pollNext(ReaderOutput<Long> output) {
                    if (context.getIndexOfSubtask() > 0) return InputStatus.END_OF_INPUT;
                    if (next.get() >= end) return InputStatus.NOTHING_AVAILABLE;
                    output.collect(next.get());
                    next.incrementAndGet();
                    return InputStatus.MORE_AVAILABLE;
                }

                public CompletableFuture<Void> isAvailable() {
                    return new CompletableFuture<Void>()
                            .completeOnTimeout(null, 10, TimeUnit.MILLISECONDS);
                }

                public List<NumberSequenceSplit> snapshotState(long checkpoint) {
                    return List.of();
                }

                public void start() {}

                public void addSplits(List<NumberSequenceSplit> splits) {}

                public void notifyNoMoreSplits() {}

                public void close() {}
            };
        }
    }

    /** Puts a master hook's state into each _metadata. */
    static final class Hooked implements MapFunction<Long, Long>, WithMasterCheckpointHook<String> {
        public Long map(Long number) {
            return number;
        }

        public MasterTriggerRestoreHook<String> createMasterTriggerRestoreHook() {
            return new MasterTriggerRestoreHook<>() {
                public String getIdentifier() {
                    return "a master hook";
                }

                public CompletableFuture<String> triggerCheckpoint(long id, long at, Executor on) {
                    return CompletableFuture.completedFuture("its state");
                }

                public void restoreCheckpoint(long id, String state) {}

                public SimpleVersionedSerializer<String> createCheckpointDataSerializer() {
                    return new SimpleVersionedSerializer<>() {
                        public int getVersion() {
                            return 1;
                        }

                        public byte[] serialize(String state) {
                            return state.getBytes();
                        }

                        public String deserialize(int version, byte[] bytes) {
                            return new String(bytes);
                        }
                    };
                }
            };
        }
    }

    static void start(String pipeline, Collection<String> settings) throws Exception {
        Configuration config = new Configuration();
        for (String setting : settings)
            config.setString(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
        DataStream<Long> numbers =
                env.fromSource(new Feed(), WatermarkStrategy.noWatermarks(), "feed")
                        .uid("feed")
                        .setParallelism(2)
                        .map(new Hooked())
                        .uid("hooked")
                        .setParallelism(2);
        env.fromSequence(0, 0).uid("finished").setParallelism(1).print().uid("printed").setParallelism(1);
        String[] name = (pipeline.contains(".") ? pipeline : "Pipelines." + pipeline).split("\\.");
        Class.forName(name[0]).getDeclaredMethod(name[1], DataStream.class).invoke(null, numbers);
        cluster =
                new MiniCluster(
                        new MiniClusterConfiguration.Builder()
                                .setConfiguration(config)
                                .setNumSlotsPerTaskManager(4)
                                .build());
        cluster.start();
        job = cluster.submitJob(env.getStreamGraph().getJobGraph()).get().getJobID();
        // A task finishes only after a checkpoint, and declines those that come while it does.
        while (count(ExecutionState.FINISHED) < 2) {
            cluster.triggerCheckpoint(job).exceptionally(declined -> "").get();
            Thread.sleep(200);
        }
    }

    /** Throws what the job failed with, if it has. */
    static int count(ExecutionState state) throws Exception {
        if (cluster.getJobStatus(job).get().isGloballyTerminalState())
            cluster.requestJobResult(job).get().toJobExecutionResult(Jobs.class.getClassLoader());
        int count = 0;
        for (var task : cluster.getExecutionGraph(job).get().getAllExecutionVertices())
            if (task.getExecutionState() == state) count++;
        return count;
    }

    /** The next barrier follows the last number, so an aligned snapshot holds them all. */
    static void feed(long first, long last) throws Exception {
        end = 0;
        next.set(first);
        end = last;
        while (next.get() < last && count(ExecutionState.RUNNING) > 0) Thread.sleep(5);
    }

    /** A snapshot's own failure does not say why the job has failed. */
    static String unlessFailed(CompletableFuture<String> snapshot) throws Exception {
        try {
            return snapshot.get();
        } catch (ExecutionException failure) {
            Thread.sleep(1000);
            count(ExecutionState.RUNNING);
            throw failure;
        }
    }

    static String perform(List<String> words) throws Exception {
        switch (words.get(0)) {
            case "start" -> start(words.get(1), words.subList(2, words.size()));
            case "feed" -> feed(Long.parseLong(words.get(1)), Long.parseLong(words.get(2)));
            case "pause" -> pauseMillis = Long.parseLong(words.get(1));
            case "checkpoint" -> {
                return unlessFailed(cluster.triggerCheckpoint(job));
            }
            case "savepoint" -> {
                SavepointFormatType format = SavepointFormatType.valueOf(words.get(2));
                return unlessFailed(cluster.triggerSavepoint(job, words.get(1), false, format));
            }
            case "stop" -> {
                cluster.cancelJob(job).get();
                cluster.requestJobResult(job).get();
                cluster.close();
            }
            default -> throw new IllegalArgumentException(words.get(0));
        }
        return "";
    }

    public static void main(String[] arguments) {
        try (BufferedReader input = new BufferedReader(new InputStreamReader(System.in))) {
            for (String line; (line = input.readLine()) != null; )
                System.out.println("= " + perform(List.of(line.split("\t"))));
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }
}
