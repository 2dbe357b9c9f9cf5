import java.io.IOException;
import java.math.BigInteger;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;

/** Jobs whose types only a running operator shows in full. TypeSamples.java has the rest. */
public final class TypedPipelines {
    static void sql(DataStream<Long> numbers) {
        var env = numbers.getExecutionEnvironment();
        StreamTableEnvironment tables = StreamTableEnvironment.create(env);
        tables.createTemporaryView("numbers", numbers);
        tables.executeSql("""
                CREATE TEMPORARY VIEW t AS SELECT CAST(f0 + 0.25 AS DECIMAL(30, 2)) AS amount,
                    CAST('2024-02-29 12:07:0' || CAST(f0 + 1 AS STRING) || '.000001' AS TIMESTAMP(6)) AS seen,
                    ARRAY[f0, CAST(NULL AS BIGINT)] AS several, MAP['k', ARRAY['#' || CAST(f0 AS STRING)]] AS named
                FROM numbers""");
        tables.toChangelogStream(tables.sqlQuery("SELECT a.* FROM t a JOIN t b ON a.amount = b.amount"));
        tables.toChangelogStream(tables.sqlQuery("""
                SELECT a, b, COUNT(*) FROM (SELECT CASE WHEN amount > 1 THEN amount END AS a,
                    CASE WHEN amount > 1 THEN seen END AS b FROM t) GROUP BY a, b"""));
    }

    public static final class Own extends TypeSerializerSingleton<Integer> {
        public boolean isImmutableType() { return true; }
        public Integer createInstance() { return 0; }
        public Integer copy(Integer from) { return from; }
        public Integer copy(Integer from, Integer reuse) { return from; }
        public int getLength() { return 4; }
        public void serialize(Integer number, DataOutputView out) throws IOException { out.writeInt(number); }
        public Integer deserialize(DataInputView in) throws IOException { return in.readInt(); }
        public Integer deserialize(Integer reuse, DataInputView in) throws IOException { return in.readInt(); }
        public void copy(DataInputView in, DataOutputView out) throws IOException { out.write(in, 4); }
        public TypeSerializerSnapshot<Integer> snapshotConfiguration() { return new OwnSnapshot(); }
    }

    public static final class OwnSnapshot extends SimpleTypeSerializerSnapshot<Integer> {
        public OwnSnapshot() {
            super(Own::new);
        }
    }

    static final class Owns extends KeyedProcessFunction<Long, Long, Long> {
        @SuppressWarnings({"rawtypes", "unchecked"})
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            StateTtlConfig ttl = StateTtlConfig.newBuilder(Duration.ofDays(1)).build();
            var byOwn = new MapStateDescriptor<>("by-own", new Own(), StringSerializer.INSTANCE);
            byOwn.enableTimeToLive(ttl);
            getRuntimeContext().getMapState(byOwn).put(42, "a");
            var secrets = new ListStateDescriptor<>("secrets", new Own());
            secrets.enableTimeToLive(ttl);
            getRuntimeContext().getListState(secrets).addAll(List.of(1, 2));
            var pairs = new TupleSerializer(Tuple2.class, new TypeSerializer[] {StringSerializer.INSTANCE, new Own()});
            getRuntimeContext().getState(new ValueStateDescriptor<Object>("pair", pairs)).update(Tuple2.of("a", 42));
        }
    }

    static final class Pairs extends KeyedProcessFunction<Long, Long, Long> {
        @SuppressWarnings({"rawtypes", "unchecked"})
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            var pairs = new TupleSerializer(Tuple2.class, new TypeSerializer[] {StringSerializer.INSTANCE, new Own()});
            var list = getRuntimeContext().getListState(new ListStateDescriptor<Object>("pairs", pairs));
            for (int i = 0; i <= number; i++) list.add(Tuple2.of("a", i));
        }
    }

    /** Only a serializer that has already met a subclass describes it. */
    static final class Rules extends RichMapFunction<Long, Long> implements CheckpointedFunction {
        transient BroadcastState<Long, Pipelines.Animal> dogs;
        transient BroadcastState<Long, Integer> secrets;
        transient BroadcastState<Long, Row> rows;

        public void initializeState(FunctionInitializationContext context) throws Exception {
            var store = context.getOperatorStateStore();
            dogs = store.getBroadcastState(new MapStateDescriptor<>("dogs", Types.LONG, Types.POJO(Pipelines.Animal.class)));
            secrets = store.getBroadcastState(new MapStateDescriptor<>("secrets", LongSerializer.INSTANCE, new Own()));
            rows = store.getBroadcastState(new MapStateDescriptor<>("rows", Types.LONG, Types.ROW(Types.LONG)));
        }

        public void snapshotState(FunctionSnapshotContext context) {}

        public Long map(Long number) throws Exception {
            dogs.put(number, new Pipelines.Dog());
            secrets.put(3 - number, 42);
            rows.put(0L, Row.ofKind(RowKind.fromByteValue(number.byteValue()), 7L));
            return number;
        }
    }

    static final class Kinds extends KeyedProcessFunction<Long, Long, Long> {
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            var rows = new ValueStateDescriptor<RowData>("rows", new RowDataSerializer(new BigIntType()));
            getRuntimeContext().getState(rows).update(GenericRowData.ofKind(RowKind.fromByteValue(number.byteValue()), 7L));
        }
    }

    static void rules(DataStream<Long> numbers) {
        numbers.keyBy(n -> 0L, Types.LONG).process(new Kinds()).uid("kinds");
        numbers.map(new Rules()).uid("rules");
    }

    static final class Last<K> extends KeyedProcessFunction<K, Long, Long> {
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            getRuntimeContext().getState(new ValueStateDescriptor<>("last", Types.LONG)).update(number);
        }
    }

    public static final class OwnHash extends Tuple2<Long, Long> {
        public int hashCode() { return 7; }
    }

    static OwnHash ownHash(Long number) {
        OwnHash key = new OwnHash();
        key.setFields(number, number);
        return key;
    }

    static <K> void keepLast(DataStream<Long> numbers, String uid, TypeInformation<K> type, KeySelector<Long, K> key) {
        numbers.keyBy(key, type).process(new Last<K>(), Types.LONG).uid(uid);
    }

    /** Keys whose bytes or group do not follow from their JSON. */
    static void oddKeys(DataStream<Long> numbers) {
        keepLast(numbers, "row", Types.ROW(Types.LONG), n -> Row.ofKind(RowKind.DELETE, n));
        keepLast(numbers, "big", Types.BIG_INT, n -> new BigInteger(n.toString()));
        keepLast(numbers, "surrogate", Types.STRING, n -> n + "\ud83d");
        keepLast(numbers, "infinite", Types.DOUBLE, n -> n / 0.0);
        keepLast(numbers, "map", Types.MAP(Types.LONG, Types.LONG), n -> new HashMap<>(Map.of(n, n)));
        keepLast(numbers, "hash", TypeInformation.of(OwnHash.class), TypedPipelines::ownHash);
    }

    static void ownInLists(DataStream<Long> numbers) {
        numbers.keyBy(n -> n, Types.LONG).process(new Pairs()).uid("pairs");
    }

    static void own(DataStream<Long> numbers) {
        numbers.keyBy(n -> n, Types.LONG).process(new Owns()).uid("own");
    }
}
