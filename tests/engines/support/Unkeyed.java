import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.streaming.connectors.kafka.internals.KafkaTopicPartition;
import org.apache.flink.util.Collector;

/** State that has no keys. */
public final class Unkeyed {
    static final MapStateDescriptor<String, Long> LAST = new MapStateDescriptor<>("last", Types.STRING, Types.LONG);

    /** Kafka's connector is no part of Flink, so this writes a split as KafkaSource does. */
    static byte[] kafkaSplit(String topic, int partition, long offset) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeInt(0);
        out.writeInt(2 + topic.length() + 20);
        out.writeUTF(topic);
        out.writeInt(partition);
        out.writeLong(offset);
        out.writeLong(Long.MIN_VALUE);
        return bytes.toByteArray();
    }

    static final class Keeper extends BroadcastProcessFunction<Long, Long, Long> implements CheckpointedFunction {
        transient ListState<Long> seen;
        transient ListState<String> words;
        transient ListState<byte[]> splits;
        transient ListState<Tuple2<KafkaTopicPartition, Long>> offsets;

        public void initializeState(FunctionInitializationContext context) throws Exception {
            var store = context.getOperatorStateStore();
            seen = store.getListState(new ListStateDescriptor<>("seen", Types.LONG));
            words = store.getUnionListState(new ListStateDescriptor<>("words", Types.STRING));
            store.getListState(new ListStateDescriptor<>("empty", Types.LONG));
            splits = store.getListState(new ListStateDescriptor<>("SourceReaderState", byte[].class));
            offsets = store.getUnionListState(new ListStateDescriptor<>(
                    "topic-partition-offset-states", Types.TUPLE(Types.GENERIC(KafkaTopicPartition.class), Types.LONG)));
        }

        public void snapshotState(FunctionSnapshotContext context) {}

        public void processElement(Long number, ReadOnlyContext context, Collector<Long> out) throws Exception {
            int partition = (int) (number % 2);
            seen.add(number);
            words.update(List.of("é" + number, ""));
            splits.update(List.of(kafkaSplit("orders", partition, number)));
            offsets.update(List.of(Tuple2.of(new KafkaTopicPartition("orders", partition), number)));
        }

        public void processBroadcastElement(Long number, Context context, Collector<Long> out) throws Exception {
            context.getBroadcastState(LAST).put("rule " + number % 3, number);
        }
    }

    /** The reader is so slow that a snapshot finds it in one file, with the other still waiting. */
    static void readFiles(DataStream<Long> numbers) throws IOException {
        Path folder = Files.createDirectories(Path.of(System.getenv("TMPDIR"), "lines"));
        for (String name : List.of("a.txt", "b.txt")) Files.writeString(folder.resolve(name), "line\n".repeat(100_000));
        var files = FileSource.forRecordStreamFormat(new TextLineInputFormat(), new org.apache.flink.core.fs.Path(folder.toUri()))
                .monitorContinuously(Duration.ofDays(1))
                .build();
        numbers.getExecutionEnvironment()
                .fromSource(files, WatermarkStrategy.noWatermarks(), "files")
                .uid("files")
                .setParallelism(1)
                .map(line -> {
                    Thread.sleep(10);
                    return line;
                })
                .setParallelism(1);
    }

    static void build(DataStream<Long> numbers) throws IOException {
        numbers.partitionCustom((Long key, int count) -> (int) (key % count), n -> n)
                .connect(numbers.broadcast(LAST))
                .process(new Keeper())
                .name("Keeper");
        readFiles(numbers);
    }
}
