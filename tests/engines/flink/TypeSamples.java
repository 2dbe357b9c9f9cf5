import java.io.PrintStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.*;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import javax.tools.ToolProvider;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.java.tuple.Tuple0;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.runtime.NullableSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.JavaSerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.runtime.streamrecord.StreamElementSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.ExternalSerializer;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.runtime.typeutils.LinkedListSerializer;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.*;

/**
 * Writes what Flink's serializers make of many values, and what Flink says of changes to types.
 * tests/fixtures/flink-types/README.md describes the lines. In JSON here, ' stands for ".
 */
@SuppressWarnings({"rawtypes", "unchecked"})
public final class TypeSamples {
    static final boolean IS_FLINK_2 = org.apache.flink.FlinkVersion.current().toString().startsWith("2");
    static final ClassLoader LOADER = TypeSamples.class.getClassLoader();
    static final Instant INSTANT = Instant.parse("2024-02-29T12:07:01.123456Z");
    static final LocalDateTime LOCAL = LocalDateTime.parse("1969-12-31T23:59:58.000000007");
    static final UUID ID = UUID.fromString("f81d4fae-7dec-11d0-a765-00a0c91e6bf6");

    static PrintStream out;
    static TypeSerializer current;

    public static class Pet {
        public int age = 3;
    }

    public static class Cat extends Pet {}

    public static class Dog extends Pet {}

    /** No POJO, so it is left to Kryo. */
    static final class Secret {
        final long number = 300;
    }

    public static class Holder {
        public String before = "a";
        public Secret middle = new Secret();
        public String name = "carol";
    }

    public static class Everyday {
        public Map<String, Long> counts = new HashMap<>(Map.of("a", 1L));
        public LocalDate day = LOCAL.toLocalDate();
        public UUID id = ID;
        public Set<String> seen = new HashSet<>(Set.of("s"));
        public List<String> tags = new ArrayList<>(Arrays.asList("t", null));
    }

    public static class Pair extends Tuple2<String, Long> {}

    public record Point(int x, BigDecimal y) {}

    public static final class JobsOwn extends com.esotericsoftware.kryo.serializers.JavaSerializer {}

    static String hex(DataOutputSerializer bytes) {
        return HexFormat.of().formatHex(bytes.getCopyOfBuffer());
    }

    static String snapshotOf(TypeSerializer serializer) throws Exception {
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        TypeSerializerSnapshot.writeVersionedSnapshot(bytes, serializer.snapshotConfiguration());
        return hex(bytes);
    }

    static TypeSerializer of(TypeInformation type) {
        return type.createSerializer(new SerializerConfigImpl());
    }

    static void type(TypeSerializer serializer) throws Exception {
        current = serializer;
        out.println("type\t" + snapshotOf(serializer));
    }

    static void type(TypeInformation type) throws Exception {
        type(of(type));
    }

    static String bytesOf(TypeSerializer serializer, Object value) throws Exception {
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        serializer.serialize(value, bytes);
        return hex(bytes);
    }

    static void value(Object value, String json) throws Exception {
        out.println("value\t" + bytesOf(current, value) + "\t" + json.replace('\'', '"'));
    }

    static void key(Object value, String typed) throws Exception {
        int group = KeyGroupRangeAssignment.assignToKeyGroup(value, 32768);
        out.println("key\t" + bytesOf(current, value) + "\t" + typed.replace('\'', '"') + "\t" + group);
    }

    /** Values that are spelled as their toString(). */
    static void texts(Object... values) throws Exception {
        for (Object value : values) value(value, value == null ? "null" : "'" + value + "'");
    }

    static void textKeys(TypeInformation type, Object... values) throws Exception {
        type(type);
        texts(values);
        for (Object value : values) if (value != null) key(value, value.toString());
    }

    static void scalars() throws Exception {
        textKeys(Types.CHAR, 'é');
        textKeys(Types.BIG_INT, null, BigInteger.ZERO, BigInteger.TEN, BigInteger.valueOf(-128),
                BigInteger.valueOf(128), BigInteger.TWO.pow(64).negate(), BigInteger.TEN.pow(99));
        textKeys(Types.BIG_DEC, null, BigDecimal.ONE, new BigDecimal("0.10"), new BigDecimal("-13.93"),
                new BigDecimal("1E+3"), new BigDecimal("1.2E-7"), new BigDecimal("-123456789012345678901234.5"));
        textKeys(Types.INSTANT, null, INSTANT, Instant.EPOCH.minusMillis(1), Instant.parse("+10000-01-01T00:00:00Z"));
        texts(Instant.MIN, Instant.MAX);
        textKeys(Types.LOCAL_DATE, null, LocalDate.of(2024, 2, 29), LocalDate.of(-1, 1, 1), LocalDate.MAX);
        textKeys(Types.LOCAL_TIME, null, LocalTime.NOON, LocalTime.MAX);
        textKeys(Types.LOCAL_DATE_TIME, null, LOCAL, LOCAL.withNano(0).withSecond(0));
        textKeys(Types.SQL_DATE, null, java.sql.Date.valueOf("2024-02-29"));
        textKeys(Types.SQL_TIME, null, Time.valueOf("12:07:00"));
        textKeys(Types.SQL_TIMESTAMP, null, Timestamp.from(INSTANT), Timestamp.valueOf(LOCAL), new Timestamp(0));
        textKeys(TypeInformation.of(StringValue.class), new StringValue("größe"));
        type(BasicTypeInfo.DATE_TYPE_INFO);
        value(new Date(-1), "'1969-12-31T23:59:59.999Z'");
        key(new Date(1500), " 1970-01-01t00:00:01.5z ");
        type(TypeInformation.of(LongValue.class));
        value(new LongValue(-5), "-5");
        key(new LongValue(-5), "-5");
        type(Types.VOID);
        value(null, "null");
        type(TypeInformation.of(Tuple0.class));
        value(new Tuple0(), "null");
    }

    static void composites() throws Exception {
        type(Types.ROW(Types.STRING, Types.INT, Types.INT, Types.INT, Types.INT, Types.INT, Types.INT));
        value(Row.ofKind(RowKind.DELETE, "a", null, 2, 3, 4, 5, null), "['a',null,2,3,4,5,null]");
        key(Row.of("a", null, 2, 3, 4, 5, null), "['a',null,2,3,4,5,null]");
        type(Types.ROW(Types.STRING));
        key(Row.of("7"), "7");
        type(Types.TUPLE(Types.STRING, Types.GENERIC(LocalDate.class)));
        key(Tuple2.of("a", LocalDate.of(2024, 2, 29)), "['a', '2024-02-29']");
        type(Types.EITHER(Types.STRING, Types.INT));
        value(Either.Left("a"), "{'left':'a'}");
        value(Either.Right(7), "{'right':7}");
        type(Types.OBJECT_ARRAY(Types.INT));
        value(new Integer[] {1, null}, "[1,null]");
        type(TypeInformation.of(String[].class));
        value(new String[] {"a", null}, "['a',null]");
        type(TypeInformation.of(char[].class));
        value(new char[] {'a', 'é'}, "['a','é']");
        type(NullableSerializer.wrap(IntSerializer.INSTANCE, true));
        value(null, "null");
        value(7, "7");
        type(new LinkedListSerializer<>(IntSerializer.INSTANCE));
        value(new LinkedList<>(Arrays.asList(1, null, 3)), "[1,null,3]");
        type(new StreamElementSerializer<>(IntSerializer.INSTANCE));
        value(new StreamRecord<>(1, 5), "{'hasTimestamp':true,'timestamp':5,'value':1}");
        value(new StreamRecord<>(1), "{'hasTimestamp':false,'timestamp':null,'value':1}");
        type(new JavaSerializer<>());
        for (Object object : List.of(new TreeMap<>(Map.of("a", new int[] {1})), DayOfWeek.MONDAY, INSTANT))
            value(object, "{'@hex':'" + bytesOf(current, object) + "'}");
    }

    static Map numbered(Object... keys) {
        Map map = new LinkedHashMap<>();
        for (Object key : keys) map.put(key, map.size());
        return map;
    }

    static void repeatedNames() throws Exception {
        type(Types.MAP(Types.STRING, Types.INT));
        value(numbered(null, "null", "null_2"), "{'null':0,'null_3':1,'null_2':2}");
        value(numbered("é", "ü", "\ud83d", "\ud83e"), "{'é':0,'ü':1,'\\ud83d':2,'\\ud83e_2':3}");
        type(Types.GENERIC(Object.class));
        value(numbered(7, 7L, "7"), "{'7':0,'7_2':1,'7_3':2}");
        sql("MAP<STRING, INT>", numbered(null, "null"), "{'null':0,'null_2':1}");
    }

    static void pojos() throws Exception {
        SerializerConfigImpl config = new SerializerConfigImpl();
        config.registerPojoType(Cat.class);
        TypeSerializer pets = Types.POJO(Pet.class).createSerializer(config);
        bytesOf(pets, new Dog());
        type(pets);
        value(new Pet(), "{'age':3}");
        for (Pet pet : List.of(new Cat(), new Dog())) {
            String json = "{'@class':'" + pet.getClass().getName() + "','age':3}";
            value(pet, json);
            out.println("key\t" + bytesOf(pets, pet) + "\t" + json.replace('\'', '"') + "\t-1");
        }
        type(TypeInformation.of(Point.class));
        value(new Point(1, new BigDecimal("2.50")), "{'x':1,'y':'2.50'}");
        type(Types.POJO(Everyday.class));
        value(new Everyday(), "{'counts':{'a':1},'day':'1969-12-31','id':'" + ID + "','seen':['s'],'tags':['t',null]}");
        type(Types.POJO(Holder.class));
        String secret = bytesOf(of(Types.GENERIC(Secret.class)), new Secret());
        out.println("whole\t" + bytesOf(current, new Holder()) + "\t"
                + ("{'before':'a','middle':{'@hex':'" + secret + "'},'name':'carol'}").replace('\'', '"'));
        // Its last byte could also be the flag of a null name.
        Holder ambiguous = new Holder();
        ambiguous.name = "\1";
        out.println("unknown\t" + bytesOf(current, ambiguous));
    }

    static void kryo() throws Exception {
        textKeys(Types.GENERIC(UUID.class), ID, new UUID(0, 7));
        textKeys(Types.GENERIC(LocalTime.class), LocalTime.NOON, LocalTime.of(1, 2), LocalTime.of(1, 2, 3));
        textKeys(Types.GENERIC(LocalDateTime.class), LOCAL);
        type(Types.GENERIC(Object.class));
        texts(ID, INSTANT, LOCAL, LocalDate.of(-5, 1, 2), Duration.ZERO, Duration.ofMillis(-60500),
                Duration.ofMinutes(90), Duration.ofNanos(-1), new BigDecimal("-13.93"), BigDecimal.ZERO,
                BigInteger.TEN.pow(30), Timestamp.from(INSTANT), Timestamp.valueOf(LOCAL), Time.valueOf("01:02:03"),
                java.sql.Date.valueOf("1960-01-01"), LOCAL.atOffset(ZoneOffset.ofHoursMinutes(-3, -30)),
                LOCAL.atZone(ZoneOffset.UTC), ZoneOffset.ofTotalSeconds(3601), ZoneId.of("Europe/Paris"),
                URI.create("file:/a"), Currency.getInstance("EUR"), new StringBuilder("ab"));
        value(LOCAL.atZone(ZoneId.of("Europe/Paris")), "'" + LOCAL + (IS_FLINK_2 ? "" : "+01:00") + "[Europe/Paris]'");
        value(new Date(1500), "'1970-01-01T00:00:01.500Z'");
        List<String> shared = new ArrayList<>(List.of("same", "same"));
        value(new ArrayList<>(List.of(shared, shared)), "[['same','same'],['same','same']]");
        value(new ArrayList<>(Arrays.asList(1, null, 3)), "[1,null,3]");
        value(new ArrayList<>(Arrays.asList(null, null)), "[null,null]");
        value(new LinkedList<>(Arrays.asList(1L, "é", null, ID, 0.5)), "[1,'é',null,'" + ID + "',0.5]");
        value(new ArrayList<>(List.of(LOCAL, LOCAL, LOCAL.toLocalDate())), "['" + LOCAL + "','" + LOCAL + "','1969-12-31']");
        value(new ArrayDeque<>(Collections.nCopies(100, 1)), Collections.nCopies(100, 1).toString().replace(" ", ""));
        for (Object one : List.of(new HashSet<>(Set.of(7)), new TreeSet<>(Set.of(7)), new PriorityQueue<>(Set.of(7)),
                Arrays.asList(7), List.of(7), Set.of(7), Collections.singleton(7), Collections.singletonList(7),
                new Vector<>(List.of(7)), new int[] {7}, new long[] {7}, new short[] {7}, new Object[] {7}))
            value(one, "[7]");
        value(List.of("a", "b", "c"), "['a','b','c']");
        for (Object none : List.of(new ArrayList<>(), new TreeSet<>(), Collections.emptyList(), Arrays.asList()))
            value(none, "[]");
        Map<String, Integer> pair = Map.of("a", 1);
        for (Object map : List.of(pair, new HashMap<>(pair), new TreeMap<>(pair), new ConcurrentHashMap<>(pair),
                Collections.singletonMap("a", 1)))
            value(map, "{'a':1}");
        value(new LinkedHashMap<>(Map.of(7, shared)), "{'7':['same','same']}");
        for (Object none : List.of(new HashMap<>(), new TreeMap<>(), Collections.emptyMap())) value(none, "{}");
        value(new byte[] {1, -1}, "'01ff'");
        value(new double[] {0.5}, "[0.5]");
        value(new float[] {0.5f}, "[0.5]");
        value(new char[] {'é'}, "['é']");
        value(new boolean[] {true}, "[true]");
        value(new String[] {"ab", null, "ab"}, "['ab',null,'ab']");
        value(Optional.of("ab"), "'ab'");
        value(Optional.empty(), "null");
        value(new AtomicLong(-7), "-7");
        value(new AtomicInteger(7), "7");
        List<Object> itself = new ArrayList<>();
        itself.add(itself);
        for (Object unknown : List.of(new Secret(), itself, new TreeSet<>(Comparator.reverseOrder())))
            out.println("unknown\t" + bytesOf(current, unknown));
        kryoSettings();
    }

    static void kryoSettings() throws Exception {
        SerializerConfigImpl config = new SerializerConfigImpl();
        config.registerKryoType(UUID.class);
        config.registerTypeWithKryoSerializer(LocalDate.class, JobsOwn.class);
        config.registerKryoType(TreeSet.class);
        config.registerKryoType(HashMap.class);
        config.addDefaultKryoSerializer(BigDecimal.class, (Class) JobsOwn.class);
        type(Types.GENERIC(Object.class).createSerializer(config));
        texts(ID);
        value(new TreeSet<>(Set.of(7)), "[7]");
        value(new HashMap<>(Map.of("a", 1)), "{'a':1}");
        for (Object unknown : List.of(LocalDate.EPOCH, BigDecimal.TEN))
            out.println("unknown\t" + bytesOf(current, unknown));
    }

    static DataType sqlType(String text) {
        return TypeConversions.fromLogicalToDataType(LogicalTypeParser.parse(text, LOADER));
    }

    static TypeSerializer sqlSerializer(String type) {
        return InternalSerializers.create(sqlType(type).getLogicalType());
    }

    static Object internal(String type, Object value) {
        var converter = DataStructureConverters.getConverter(sqlType(type));
        converter.open(LOADER);
        return converter.toInternal(value);
    }

    static void sql(String type, Object value, String json) throws Exception {
        type(sqlSerializer(type));
        value(internal(type, value), json);
    }

    static void sqlKey(String type, Row row, String... typed) throws Exception {
        type(sqlSerializer(type));
        for (String text : typed) key(((RowDataSerializer) current).toBinaryRow((RowData) internal(type, row)), text);
    }

    static void sql() throws Exception {
        BigDecimal small = new BigDecimal("-0.05"), large = new BigDecimal("-12345678901234567890.10");
        LocalDateTime minute = LocalDateTime.parse("2024-02-29T12:07");
        String wide = "ROW<a DECIMAL(10,2), b DECIMAL(38,2), c TIMESTAMP(3), d TIMESTAMP(9), e ROW<f STRING>, g BYTES>";
        String json = "['-0.05','" + large + "','" + minute + "','" + LOCAL + "',['longer than a slot'],'01']";
        Row row = Row.of(small, large, minute, LOCAL, Row.of("longer than a slot"), new byte[] {1});
        sql(wide, row, json);
        sqlKey(wide, row, json);
        sqlKey("ROW<a STRING>", Row.of("alice"), "alice", "['alice']");
        sqlKey("ROW<a STRING>", Row.of("7"), "7");
        sqlKey("ROW<a INT>", Row.of(-7), "-7", " [-7] ");
        sqlKey("ROW<a DATE>", Row.of(minute.toLocalDate()), "19782", "2024-02-29");
        sqlKey("ROW<a DECIMAL(10,2)>", Row.of(new BigDecimal("13.90")), "13.9", "[13.9]", "13.900", "139e-1");
        sql("DECIMAL(10,2)", small, "'-0.05'");
        sql("DECIMAL(38,2)", large, "'" + large + "'");
        sql("TIMESTAMP(3)", minute, "'" + minute + "'");
        sql("TIMESTAMP_LTZ(6)", INSTANT, "'2024-02-29T12:07:01.123456'");
        sql("ARRAY<SMALLINT>", new Short[] {1, null, -3}, "[1,null,-3]");
        sql("MULTISET<STRING>", Map.of("a", 2), "{'a':2}");
        sql("ROW<a ARRAY<ROW<b DECIMAL(38,2), c TIMESTAMP(9)>>, d MAP<INT, ARRAY<STRING>>, e ARRAY<TIMESTAMP(9)>>",
                Row.of(new Row[] {Row.of(large, LOCAL), null}, Map.of(7, new String[] {"a", "longer than a slot"}),
                        new LocalDateTime[] {null, LOCAL}),
                "[[['" + large + "','" + LOCAL + "'],null],{'7':['a','longer than a slot']},[null,'" + LOCAL + "']]");
        type(ExternalSerializer.of(sqlType("DECIMAL(10,2)")));
        value(small, "'-0.05'");
    }

    /** The first constructor of that many arguments, as these classes are missing in Flink 2. */
    static Object make(String name, Object... arguments) throws Exception {
        for (var constructor : Class.forName(name).getConstructors())
            if (constructor.getParameterCount() == arguments.length) return constructor.newInstance(arguments);
        throw new NoSuchMethodException(name);
    }

    static Object scalaObject(String name) throws Exception {
        return Class.forName(name + "$").getField("MODULE$").get(null);
    }

    static void scalaType(String name, Object... arguments) throws Exception {
        type((TypeSerializer) make("org.apache.flink.api.scala.typeutils." + name, arguments));
    }

    static void scala() throws Exception {
        TypeSerializer strings = StringSerializer.INSTANCE, ints = IntSerializer.INSTANCE;
        scalaType("OptionSerializer", ints);
        value(make("scala.Some", 7), "7");
        value(scalaObject("scala.None"), "null");
        scalaType("EitherSerializer", strings, ints);
        value(make("scala.util.Left", "a"), "{'left':'a'}");
        scalaType("ScalaCaseClassSerializer", Class.forName("scala.Tuple2"), new TypeSerializer[] {strings, ints});
        value(make("scala.Tuple2", "a", 7), "['a',7]");
        key(make("scala.Tuple2", "a", 7), "['a',7]");
        Object modes = scalaObject("scala.math.BigDecimal$RoundingMode");
        scalaType("EnumValueSerializer", modes);
        value(modes.getClass().getMethod("FLOOR").invoke(modes), "'FLOOR'");
        scalaType("TraversableSerializer", strings,
                "implicitly[scala.collection.generic.CanBuildFrom[List[String], String, List[String]]]");
        value(make("scala.collection.immutable.$colon$colon", "a", scalaObject("scala.collection.immutable.Nil")), "['a']");
    }

    static void change(String name, TypeSerializer old, TypeSerializer now, ClassLoader loader) throws Exception {
        String verdict;
        try {
            var bytes = new DataInputDeserializer(HexFormat.of().parseHex(snapshotOf(old)));
            TypeSerializerSnapshot stored = TypeSerializerSnapshot.readVersionedSnapshot(bytes, loader);
            var result = now.snapshotConfiguration().resolveSchemaCompatibility(stored);
            // A backend needs the old serializer to migrate, and that can still fail.
            if (result.isCompatibleAfterMigration()) stored.restoreSerializer();
            verdict = result.isIncompatible() ? "incompatible" : result.isCompatibleAfterMigration() ? "migration" : "as-is";
        } catch (IllegalStateException | java.io.IOException refusal) {
            verdict = "incompatible";
        }
        out.println("change\t" + snapshotOf(now) + "\t" + verdict + "\t" + name);
    }

    static void changes(TypeSerializer old, Object... namesAndSerializers) throws Exception {
        type(old);
        for (int i = 0; i < namesAndSerializers.length; i += 2)
            change((String) namesAndSerializers[i], old, (TypeSerializer) namesAndSerializers[i + 1], LOADER);
    }

    static Class<?> compile(String name, String members, String constants) throws Exception {
        Path folder = Files.createTempDirectory("classes");
        Path source = Files.writeString(folder.resolve(name + ".java"),
                "public class " + name + " { public enum Level {" + constants + "} public Level level; " + members + "}");
        ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", "-cp", folder.toString(), source.toString());
        return new URLClassLoader(new URL[] {folder.toUri().toURL()}, LOADER).loadClass(name);
    }

    static void changes() throws Exception {
        TypeSerializer old = of(Types.POJO(compile("A", "public int n;", "LOW, HIGH")));
        type(old);
        for (String[] now : new String[][] {
            {"", "A", "public int n;", "HIGH, MID, LOW"},
            {"field \"m\" was added", "A", "public int n, m;", "LOW, HIGH"},
            {"field \"n\" was removed", "A", "", "LOW, HIGH"},
            {"field \"n\": Int became Long", "A", "public long n;", "LOW, HIGH"},
            {"field \"level\": constant \"LOW\" was removed", "A", "public int n;", "HIGH"},
            {"class A became B", "B", "public int n;", "LOW, HIGH"}}) {
            Class<?> type = compile(now[1], now[2], now[3]);
            change(now[0], old, of(Types.POJO(type)), type.getClassLoader());
        }
        changes(of(Types.TUPLE(Types.INT, Types.LIST(Types.INT))),
                "", of(Types.TUPLE(Types.INT, Types.LIST(Types.INT))),
                "became Tuple<Int>", of(Types.TUPLE(Types.INT)),
                "field 1: Int became Long", of(Types.TUPLE(Types.INT, Types.LIST(Types.LONG))),
                "List became IntPrimitiveArray", of(Types.TUPLE(Types.INT, Types.PRIMITIVE_ARRAY(Types.INT))));
        changes(of(Types.TUPLE(Types.STRING, Types.LONG)), "", of(TypeInformation.of(Pair.class)));
        changes(of(Types.MAP(Types.INT, Types.INT)), "Int became String", of(Types.MAP(Types.INT, Types.STRING)));
        changes(of(Types.ROW(Types.INT)), "became Row<Int, Int>", of(Types.ROW(Types.INT, Types.INT)));
        changes(of(Types.GENERIC(ArrayList.class)), "", of(Types.GENERIC(ArrayList.class)),
                "became java.util.LinkedList", of(Types.GENERIC(LinkedList.class)));
        changes(sqlSerializer("ROW<a VARCHAR(5), b ROW<c INT>>"),
                "", sqlSerializer("ROW<renamed VARCHAR(5), b ROW<c INT>>"),
                "VARCHAR(5) became VARCHAR(9)", sqlSerializer("ROW<a VARCHAR(9), b ROW<c INT>>"),
                "became VARCHAR(5) NOT NULL", sqlSerializer("ROW<a VARCHAR(5) NOT NULL, b ROW<c INT>>"),
                "ROW<c INT> became ROW<d INT>", sqlSerializer("ROW<a VARCHAR(5), b ROW<d INT>>"));
    }

    public static void main(String[] arguments) throws Exception {
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        try (PrintStream file = new PrintStream(arguments[0], "UTF-8")) {
            out = file;
            scalars();
            composites();
            repeatedNames();
            pojos();
            kryo();
            sql();
            if (!IS_FLINK_2) scala();
            changes();
        }
    }
}
