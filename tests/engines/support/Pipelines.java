import java.time.Duration;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.contrib.streaming.state.RocksDBOptionsFactory;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.windowing.assigners.ProcessingTimeSessionWindows;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;

/** What the jobs keep of the numbers that they are fed. flink_app.py works out the same. */
public final class Pipelines {
    static final List<String> ODD_NAMES = List.of("", ".", "..", "%", "%2F", "/", "😀", "n".repeat(300));

    static String accountOf(long number) {
        int account = (int) (number % 50);
        if (account < ODD_NAMES.size()) return ODD_NAMES.get(account);
        return account == 49 ? "a\0b" : "user " + account;
    }

    public static class Animal {
        public long age;
    }

    public static class Cat extends Animal {
        public boolean purrs = true;
    }

    public static class Dog extends Animal {
        public String trick = "sit";
    }

    static Animal animalOf(long number) {
        Animal animal = number % 3 == 0 ? new Animal() : number % 3 == 1 ? new Cat() : new Dog();
        animal.age = number;
        return animal;
    }

    static Object anythingOf(long n) {
        Object[] choices = {(int) -n, n << 40, n + 0.5, n + 0.25f, (short) n, (byte) 7, 'é', true, "ü" + n};
        return choices[(int) (n % choices.length)];
    }

    static <T> void keep(RuntimeContext context, String name, TypeInformation<T> type, T value) throws Exception {
        context.getState(new ValueStateDescriptor<>(name, type)).update(value);
    }

    static final class Accounts extends KeyedProcessFunction<String, Long, Long> {
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            Thread.sleep(Jobs.pauseMillis);
            RuntimeContext states = getRuntimeContext();
            var count = states.getState(new ValueStateDescriptor<>("count", Types.LONG));
            count.update(count.value() == null ? 1 : count.value() + 1);
            var numbers = new ListStateDescriptor<>("numbers", Types.LONG);
            numbers.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofDays(1)).build());
            states.getListState(numbers).add(number);
            states.getMapState(new MapStateDescriptor<>("last", Types.INT, Types.STRING))
                    .put((int) (number % 7), number % 11 == 0 ? null : "#" + number);
            states.getListState(new ListStateDescriptor<>("anything", Object.class)).add(anythingOf(number));
            keep(states, "animal", Types.POJO(Animal.class), animalOf(number));
            keep(states, "nulls", Types.TUPLE(Types.POJO(Dog.class), Types.GENERIC(Object.class), Types.LONG),
                    Tuple3.of(null, null, number));
            context.timerService().registerEventTimeTimer(number % 100);
        }
    }

    /** Neither its key nor its namespace has a fixed width. */
    static final class Spaces extends AbstractStreamOperator<Long> implements OneInputStreamOperator<Long, Long> {
        public void processElement(StreamRecord<Long> record) throws Exception {
            var last = new ValueStateDescriptor<>("spaced", Types.LONG);
            String namespace = "s".repeat(record.getValue() % 3 == 0 ? 300 : 1);
            getPartitionedState(namespace, StringSerializer.INSTANCE, last).update(record.getValue());
        }
    }

    static void accounts(DataStream<Long> numbers) {
        numbers.keyBy(Pipelines::accountOf).process(new Accounts()).uid("accounts");
        numbers.keyBy(Pipelines::accountOf).transform("spaces", Types.LONG, new Spaces()).uid("spaces");
    }

    static final class Names extends KeyedProcessFunction<Tuple2<Integer, String>, Long, Long> {
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            for (String name : ODD_NAMES) keep(getRuntimeContext(), name, Types.LONG, number);
            keep(getRuntimeContext(), "a\0b", Types.LONG, number);
            keep(getRuntimeContext(), "unknown", Types.BIG_INT, java.math.BigInteger.valueOf(number));
        }
    }

    static void names(DataStream<Long> numbers) {
        numbers.keyBy(n -> Tuple2.of((int) (n % 2), "k"), Types.<Tuple2<Integer, String>>TUPLE(Types.INT, Types.STRING))
                .process(new Names())
                .uid("../names");
        numbers.keyBy(n -> n % 2, Types.LONG)
                .window(ProcessingTimeSessionWindows.withGap(Duration.ofDays(1)))
                .reduce(Long::sum)
                .uid("sessions");
    }

    static final class Squares extends KeyedProcessFunction<Long, Long, Long> {
        final ValueStateDescriptor<Long> square = new ValueStateDescriptor<>("square", Types.LONG);

        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            getRuntimeContext().getState(square).update(number * number);
        }
    }

    static void squares(DataStream<Long> numbers) {
        numbers.keyBy(n -> n, Types.LONG).process(new Squares()).uid("squares");
    }

    /** Kryo writes it, as it has no default constructor, and nothing says where its fields end. */
    static final class Secret {
        final String text;

        Secret(long number) {
            text = "secret " + number;
        }
    }

    static final class Mixed extends KeyedProcessFunction<String, Long, Long> {
        public void processElement(Long number, Context context, Collector<Long> out) throws Exception {
            RuntimeContext states = getRuntimeContext();
            keep(states, "last", Types.LONG, number);
            keep(states, "secret", Types.GENERIC(Secret.class), new Secret(number));
            keep(states, "second secret", Types.GENERIC(Secret.class), new Secret(-number));
            states.getListState(new ListStateDescriptor<>("numbers", Types.LONG)).add(number);
            states.getMapState(new MapStateDescriptor<>("names", Types.LONG, Types.STRING)).put(number, "#" + number);
            states.getState(new ValueStateDescriptor<>("empty", Types.LONG)).value();
            context.timerService().registerEventTimeTimer(number);
        }
    }

    static void mixed(DataStream<Long> numbers) {
        numbers.keyBy(n -> "key " + n % 10).process(new Mixed()).uid("mixed");
    }

    static void unkeyed(DataStream<Long> numbers) throws Exception {
        Unkeyed.build(numbers);
    }

    static void asynchronous(DataStream<Long> numbers) throws Exception {
        Class.forName("AsyncState").getMethod("build", DataStream.class).invoke(null, numbers);
    }

    static void sql(DataStream<Long> numbers) {
        StreamTableEnvironment tables = StreamTableEnvironment.create(numbers.getExecutionEnvironment());
        tables.createTemporaryView(
                "t", numbers.map(n -> Row.of(accountOf(n), n)).returns(Types.ROW(Types.STRING, Types.LONG)));
        tables.toChangelogStream(tables.sqlQuery("SELECT f0, COUNT(*), SUM(f1) FROM t GROUP BY f0"));
        tables.toChangelogStream(tables.sqlQuery("SELECT MOD(f1, 2), COUNT(DISTINCT f0) FROM t GROUP BY MOD(f1, 2)"));
    }

    /** The table format that later releases of RocksDB write. */
    public static final class NewerTables implements RocksDBOptionsFactory {
        public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> handles) {
            return options;
        }

        public ColumnFamilyOptions createColumnOptions(ColumnFamilyOptions options, Collection<AutoCloseable> handles) {
            return options.setTableFormatConfig(new BlockBasedTableConfig().setFormatVersion(6));
        }
    }
}
