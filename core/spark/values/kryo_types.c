#include "spark/values/kryo_types.h"

#include <pthread.h>

#define IMMUTABLE "scala.collection.immutable."
#define MUTABLE "scala.collection.mutable."
#define SQL_TYPES "org.apache.spark.sql.types."
#define CATALYST "org.apache.spark.sql.catalyst.expressions."
#define SPARK "org.apache.spark."

#define IDS(in_spark_3, in_spark_4) \
    {                               \
        in_spark_3, in_spark_4      \
    }
#define BY_NAME IDS(-1, -1)
#define TEMPLATE(name, ids, layout)                \
    {                                              \
        name, ids, .shape = SHAPE_TEMPLATE, layout \
    }

enum {
    MOST_DIMENSIONS = 255 /* the JVM's */
};

static const struct kryo_type types[] = {
    {"java.lang.Integer", {0, 0}, .shape = SHAPE_BOXED, "I", .is_final = true},
    {"java.lang.Float", {2, 2}, .shape = SHAPE_BOXED, "F", .is_final = true},
    {"java.lang.Boolean", {3, 3}, .shape = SHAPE_BOXED, "Z", .is_final = true},
    {"java.lang.Byte", {4, 4}, .shape = SHAPE_BOXED, "B", .is_final = true},
    {"java.lang.Character", {5, 5}, .shape = SHAPE_BOXED, "C", .is_final = true},
    {"java.lang.Short", {6, 6}, .shape = SHAPE_BOXED, "S", .is_final = true},
    {"java.lang.Long", {7, 7}, .shape = SHAPE_BOXED, "J", .is_final = true},
    {"java.lang.Double", {8, 8}, .shape = SHAPE_BOXED, "D", .is_final = true},
    {"java.lang.String", {1, 1}, .shape = SHAPE_TEMPLATE, "%T", .is_final = true},
    {"[B", {19, 19}, .shape = SHAPE_BYTES, .is_final = true},
    {"[Z", {18, 18}, .shape = SHAPE_PRIMITIVES, "Z", .is_final = true},
    {"[S", {20, 20}, .shape = SHAPE_PRIMITIVES, "S", .is_final = true},
    {"[I", {21, 21}, .shape = SHAPE_PRIMITIVES, "I", .is_final = true},
    {"[J", {22, 22}, .shape = SHAPE_PRIMITIVES, "J", .is_final = true},
    {"[F", {23, 23}, .shape = SHAPE_PRIMITIVES, "F", .is_final = true},
    {"[D", {24, 24}, .shape = SHAPE_PRIMITIVES, "D", .is_final = true},
    {"[C", {25, 25}, .shape = SHAPE_PRIMITIVES, "C", .is_final = true},

    /* Numbers, times and other single values. */
    TEMPLATE("java.math.BigInteger", BY_NAME, "%N"),
    TEMPLATE("java.math.BigDecimal", BY_NAME, "%M"),
    {"scala.math.BigDecimal", {168, 165}, .shape = SHAPE_BIG_DECIMAL, .is_final = true},
    {"scala.math.BigInt", BY_NAME, .shape = SHAPE_BIG_INT, .is_final = true},
    {SQL_TYPES "Decimal", BY_NAME, .shape = SHAPE_DECIMAL, .is_final = true},
    {SPARK "unsafe.types.UTF8String", {-1, 197}, .shape = SHAPE_UTF8, "%8", .is_final = true},
    {"java.lang.StringBuilder", BY_NAME, .shape = SHAPE_TEMPLATE, "%T", .is_final = true},
    {"scala.Symbol", {103, 103}, .shape = SHAPE_TEMPLATE, "%T", .is_final = true},
    {"java.net.URI", {113, 113}, .shape = SHAPE_TEMPLATE, "%T", .is_final = true},
    {"java.util.UUID", {115, 115}, .shape = SHAPE_TEMPLATE, "\"%U\"", .is_final = true},
    TEMPLATE("java.util.Date", BY_NAME, "\"%1\""),
    TEMPLATE("java.sql.Date", IDS(110, 110), "\"%2\""),
    TEMPLATE("java.sql.Time", IDS(111, 111), "\"%3\""),
    TEMPLATE("java.sql.Timestamp", IDS(112, 112), "\"%4\""),
    {"java.time.Instant", BY_NAME, .shape = SHAPE_TEMPLATE, "\"%E\"", .is_final = true},
    {"java.time.Duration", BY_NAME, .shape = SHAPE_TEMPLATE, "\"%P\"", .is_final = true},
    {"java.time.LocalDate", BY_NAME, .shape = SHAPE_TEMPLATE, "\"%Y\"", .is_final = true},
    {"java.time.LocalTime", BY_NAME, .shape = SHAPE_TEMPLATE, "\"%H\"", .is_final = true},
    {"java.time.LocalDateTime", BY_NAME, .shape = SHAPE_TEMPLATE, "\"%YT%H\"", .is_final = true},
    TEMPLATE("scala.None$", IDS(138, 139), "null"),
    {"scala.runtime.BoxedUnit", {105, 105}, .shape = SHAPE_TEMPLATE, "null", .is_final = true},
    {"scala.Some", {48, 48}, .shape = SHAPE_TEMPLATE, "%O", .is_final = true},
    {"java.util.Optional", BY_NAME, .shape = SHAPE_TEMPLATE, "%O", .is_final = true},

    /* One or two registered classes would give Some these ids, and nothing else would show it. */
    {"scala.util.Left", {49, 49}, .shape = SHAPE_UNKNOWN},
    {"scala.util.Right", {50, 50}, .shape = SHAPE_UNKNOWN},

    /* Tuples. */
    {"scala.Tuple1", {69, 69}, .shape = SHAPE_TUPLE, .count = 1},
    {"scala.Tuple2", {70, 70}, .shape = SHAPE_TUPLE, .count = 2},
    {"scala.Tuple3", {71, 71}, .shape = SHAPE_TUPLE, .count = 3, .is_final = true},
    {"scala.Tuple4", {72, 72}, .shape = SHAPE_TUPLE, .count = 4, .is_final = true},
    {"scala.Tuple5", {73, 73}, .shape = SHAPE_TUPLE, .count = 5, .is_final = true},
    {"scala.Tuple6", {74, 74}, .shape = SHAPE_TUPLE, .count = 6, .is_final = true},
    {"scala.Tuple7", {75, 75}, .shape = SHAPE_TUPLE, .count = 7, .is_final = true},
    {"scala.Tuple8", {76, 76}, .shape = SHAPE_TUPLE, .count = 8, .is_final = true},
    {"scala.Tuple9", {77, 77}, .shape = SHAPE_TUPLE, .count = 9, .is_final = true},
    {"scala.Tuple10", {78, 78}, .shape = SHAPE_TUPLE, .count = 10, .is_final = true},
    {"scala.Tuple11", {79, 79}, .shape = SHAPE_TUPLE, .count = 11, .is_final = true},
    {"scala.Tuple12", {80, 80}, .shape = SHAPE_TUPLE, .count = 12, .is_final = true},
    {"scala.Tuple13", {81, 81}, .shape = SHAPE_TUPLE, .count = 13, .is_final = true},
    {"scala.Tuple14", {82, 82}, .shape = SHAPE_TUPLE, .count = 14, .is_final = true},
    {"scala.Tuple15", {83, 83}, .shape = SHAPE_TUPLE, .count = 15, .is_final = true},
    {"scala.Tuple16", {84, 84}, .shape = SHAPE_TUPLE, .count = 16, .is_final = true},
    {"scala.Tuple17", {85, 85}, .shape = SHAPE_TUPLE, .count = 17, .is_final = true},
    {"scala.Tuple18", {86, 86}, .shape = SHAPE_TUPLE, .count = 18, .is_final = true},
    {"scala.Tuple19", {87, 87}, .shape = SHAPE_TUPLE, .count = 19, .is_final = true},
    {"scala.Tuple20", {88, 88}, .shape = SHAPE_TUPLE, .count = 20, .is_final = true},
    {"scala.Tuple21", {89, 89}, .shape = SHAPE_TUPLE, .count = 21, .is_final = true},
    {"scala.Tuple22", {90, 90}, .shape = SHAPE_TUPLE, .count = 22, .is_final = true},
    TEMPLATE("scala.Tuple1$mcJ$sp", IDS(91, 91), "[%W]"),
    TEMPLATE("scala.Tuple1$mcI$sp", IDS(92, 92), "[%V]"),
    TEMPLATE("scala.Tuple1$mcD$sp", IDS(93, 93), "[%D]"),
    TEMPLATE("scala.Tuple2$mcJJ$sp", IDS(94, 94), "[%W,%W]"),
    TEMPLATE("scala.Tuple2$mcJI$sp", IDS(95, 95), "[%W,%V]"),
    TEMPLATE("scala.Tuple2$mcJD$sp", IDS(96, 96), "[%W,%D]"),
    TEMPLATE("scala.Tuple2$mcJZ$sp", BY_NAME, "[#O%J,#O%Z]"),
    TEMPLATE("scala.Tuple2$mcJC$sp", BY_NAME, "[#O%J,#O%C]"),
    TEMPLATE("scala.Tuple2$mcIJ$sp", IDS(97, 97), "[%V,%W]"),
    TEMPLATE("scala.Tuple2$mcII$sp", IDS(98, 98), "[%V,%V]"),
    TEMPLATE("scala.Tuple2$mcID$sp", IDS(99, 99), "[%V,%D]"),
    TEMPLATE("scala.Tuple2$mcIZ$sp", BY_NAME, "[#O%I,#O%Z]"),
    TEMPLATE("scala.Tuple2$mcIC$sp", BY_NAME, "[#O%I,#O%C]"),
    TEMPLATE("scala.Tuple2$mcDJ$sp", IDS(100, 100), "[%D,%W]"),
    TEMPLATE("scala.Tuple2$mcDI$sp", IDS(101, 101), "[%D,%V]"),
    TEMPLATE("scala.Tuple2$mcDD$sp", IDS(102, 102), "[%D,%D]"),
    TEMPLATE("scala.Tuple2$mcDZ$sp", BY_NAME, "[#O%D,#O%Z]"),
    TEMPLATE("scala.Tuple2$mcDC$sp", BY_NAME, "[#O%D,#O%C]"),
    TEMPLATE("scala.Tuple2$mcZJ$sp", BY_NAME, "[#O%Z,#O%J]"),
    TEMPLATE("scala.Tuple2$mcZI$sp", BY_NAME, "[#O%Z,#O%I]"),
    TEMPLATE("scala.Tuple2$mcZD$sp", BY_NAME, "[#O%Z,#O%D]"),
    TEMPLATE("scala.Tuple2$mcZZ$sp", BY_NAME, "[#O%Z,#O%Z]"),
    TEMPLATE("scala.Tuple2$mcZC$sp", BY_NAME, "[#O%Z,#O%C]"),
    TEMPLATE("scala.Tuple2$mcCJ$sp", BY_NAME, "[#O%C,#O%J]"),
    TEMPLATE("scala.Tuple2$mcCI$sp", BY_NAME, "[#O%C,#O%I]"),
    TEMPLATE("scala.Tuple2$mcCD$sp", BY_NAME, "[#O%C,#O%D]"),
    TEMPLATE("scala.Tuple2$mcCZ$sp", BY_NAME, "[#O%C,#O%Z]"),
    TEMPLATE("scala.Tuple2$mcCC$sp", BY_NAME, "[#O%C,#O%C]"),

    /* Scala's collections. Their counts tell the two numberings apart. */
    {IMMUTABLE "Nil$", {140, 141}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "$colon$colon", {141, 142}, .shape = SHAPE_SEQUENCE, "", .count = NOT_EMPTY},
    {IMMUTABLE "Vector", {51, 51}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {IMMUTABLE "Vector0$", {-1, 168}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "Vector1", {-1, 169}, .shape = SHAPE_SEQUENCE, "", .count = NOT_EMPTY},
    {IMMUTABLE "Queue", {139, 140}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {IMMUTABLE "Queue$EmptyQueue$", {169, 166}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "Set$EmptySet$", {155, 156}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "Set$Set1", {52, 52}, .shape = SHAPE_SEQUENCE, "", .count = 1},
    {IMMUTABLE "Set$Set2", {53, 53}, .shape = SHAPE_SEQUENCE, "", .count = 2},
    {IMMUTABLE "Set$Set3", {54, 54}, .shape = SHAPE_SEQUENCE, "", .count = 3},
    {IMMUTABLE "Set$Set4", {55, 55}, .shape = SHAPE_SEQUENCE, "", .count = 4},
    {IMMUTABLE "HashSet", {-1, 56}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {IMMUTABLE "HashSet$HashTrieSet", {56, -1}, .shape = SHAPE_SEQUENCE, "", .count = NOT_EMPTY},
    {IMMUTABLE "HashSet$EmptyHashSet$", {158, -1}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "HashSet$HashSet1", {159, -1}, .shape = SHAPE_SEQUENCE, "", .count = 1},
    {IMMUTABLE "ListSet$EmptyListSet$", {156, 157}, .shape = SHAPE_SEQUENCE, "", .count = 0},
    {IMMUTABLE "ListSet$Node", {157, 158}, .shape = SHAPE_SEQUENCE, "", .count = NOT_EMPTY},
    {IMMUTABLE "MapOps$ImmutableKeySet",
     {-1, 167},
     .shape = SHAPE_SEQUENCE,
     "",
     .count = ANY_COUNT},
    {IMMUTABLE "MapLike$ImmutableDefaultKeySet",
     {172, -1},
     .shape = SHAPE_SEQUENCE,
     "",
     .count = ANY_COUNT},
    {IMMUTABLE "TreeSet", {144, 145}, .shape = SHAPE_SORTED_SET, "#O", .count = ANY_COUNT},
    {MUTABLE "ArrayBuffer", {197, 195}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {MUTABLE "ListBuffer", BY_NAME, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {MUTABLE "Queue", BY_NAME, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {MUTABLE "HashSet", {67, 67}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {MUTABLE "LinkedHashSet", BY_NAME, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {MUTABLE "BitSet", {65, 65}, .shape = SHAPE_SEQUENCE, "", .count = ANY_COUNT},
    {IMMUTABLE "Map$EmptyMap$", {160, 159}, .shape = SHAPE_SCALA_MAP, "", .count = 0},
    {IMMUTABLE "Map$Map1", {57, 57}, .shape = SHAPE_SCALA_MAP, "", .count = 1},
    {IMMUTABLE "Map$Map2", {58, 58}, .shape = SHAPE_SCALA_MAP, "", .count = 2},
    {IMMUTABLE "Map$Map3", {59, 59}, .shape = SHAPE_SCALA_MAP, "", .count = 3},
    {IMMUTABLE "Map$Map4", {60, 60}, .shape = SHAPE_SCALA_MAP, "", .count = 4},
    {IMMUTABLE "HashMap", {-1, 61}, .shape = SHAPE_SCALA_MAP, "", .count = ANY_COUNT},
    {IMMUTABLE "HashMap$HashTrieMap", {61, -1}, .shape = SHAPE_SCALA_MAP, "", .count = NOT_EMPTY},
    {IMMUTABLE "HashMap$EmptyHashMap$", {161, -1}, .shape = SHAPE_SCALA_MAP, "", .count = 0},
    {IMMUTABLE "HashMap$HashMap1", {162, -1}, .shape = SHAPE_SCALA_MAP, "", .count = 1},
    {IMMUTABLE "ListMap$EmptyListMap$", {163, 160}, .shape = SHAPE_SCALA_MAP, "", .count = 0},
    {IMMUTABLE "ListMap$Node", {164, 161}, .shape = SHAPE_SCALA_MAP, "", .count = NOT_EMPTY},
    {IMMUTABLE "MapLike$$anon$1", {170, -1}, .shape = SHAPE_SCALA_MAP, "", .count = ANY_COUNT},
    {IMMUTABLE "MapLike$$anon$2", {171, -1}, .shape = SHAPE_SCALA_MAP, "", .count = ANY_COUNT},
    {IMMUTABLE "TreeMap", {145, 146}, .shape = SHAPE_SCALA_MAP, "#O", .count = ANY_COUNT},
    {MUTABLE "HashMap", {66, 66}, .shape = SHAPE_SCALA_MAP, "", .count = ANY_COUNT},
    {MUTABLE "LinkedHashMap", BY_NAME, .shape = SHAPE_SCALA_MAP, "", .count = ANY_COUNT},
    {IMMUTABLE "Vector2", BY_NAME, .shape = SHAPE_VECTOR, .count = 2},
    {IMMUTABLE "Vector3", BY_NAME, .shape = SHAPE_VECTOR, .count = 3},
    {IMMUTABLE "Vector4", BY_NAME, .shape = SHAPE_VECTOR, .count = 4},
    {IMMUTABLE "Vector5", BY_NAME, .shape = SHAPE_VECTOR, .count = 5},
    {IMMUTABLE "Vector6", BY_NAME, .shape = SHAPE_VECTOR, .count = 6},
    {IMMUTABLE "Range", {142, 143}, .shape = SHAPE_RANGE},
    {IMMUTABLE "Range$Inclusive", {62, 62}, .shape = SHAPE_RANGE},
    {IMMUTABLE "Range$Exclusive", {-1, 126}, .shape = SHAPE_RANGE},
    TEMPLATE(IMMUTABLE "Stream$Cons", IDS(165, 162), "%O"),
    TEMPLATE(IMMUTABLE "Stream$Empty$", IDS(166, 163), "[]"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofRef", IDS(-1, 192), "%O"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofByte", BY_NAME, "%b"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofShort", BY_NAME, "%s"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofInt", BY_NAME, "%i"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofLong", BY_NAME, "%j"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofFloat", BY_NAME, "%f"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofDouble", BY_NAME, "%d"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofBoolean", BY_NAME, "%z"),
    TEMPLATE(IMMUTABLE "ArraySeq$ofChar", BY_NAME, "%c"),
    TEMPLATE(MUTABLE "WrappedArray$ofByte", IDS(129, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofShort", IDS(130, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofInt", IDS(131, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofLong", IDS(132, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofFloat", IDS(133, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofDouble", IDS(134, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofBoolean", IDS(135, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofChar", IDS(136, -1), "#L%O"),
    TEMPLATE(MUTABLE "WrappedArray$ofRef", IDS(137, -1), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofByte", IDS(-1, 130), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofShort", IDS(-1, 131), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofInt", IDS(-1, 132), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofLong", IDS(-1, 133), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofFloat", IDS(-1, 134), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofDouble", IDS(-1, 135), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofBoolean", IDS(-1, 136), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofChar", IDS(-1, 137), "#L%O"),
    TEMPLATE(MUTABLE "ArraySeq$ofRef", IDS(-1, 138), "#L%O"),
    {SPARK "util.collection.CompactBuffer", {16, 16}, .shape = SHAPE_COMPACT_BUFFER},

    /* Java's collections. */
    {"java.util.ArrayList", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.LinkedList", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.ArrayDeque", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.HashSet", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.LinkedHashSet", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.ImmutableCollections$List12", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.ImmutableCollections$ListN", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.ImmutableCollections$Set12", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.ImmutableCollections$SetN", BY_NAME, .shape = SHAPE_JAVA_LIST, ""},
    {"java.util.TreeSet", BY_NAME, .shape = SHAPE_JAVA_LIST, "#O"},
    {"java.util.Arrays$ArrayList", {106, 106}, .shape = SHAPE_SEQUENCE, "#K", .count = ANY_COUNT},
    {"java.util.HashMap", BY_NAME, .shape = SHAPE_JAVA_MAP, ""},
    {"java.util.LinkedHashMap", BY_NAME, .shape = SHAPE_JAVA_MAP, ""},
    {"java.util.concurrent.ConcurrentHashMap", BY_NAME, .shape = SHAPE_JAVA_MAP, ""},
    {"java.util.ImmutableCollections$Map1", BY_NAME, .shape = SHAPE_JAVA_MAP, ""},
    {"java.util.ImmutableCollections$MapN", BY_NAME, .shape = SHAPE_JAVA_MAP, ""},
    {"java.util.TreeMap", BY_NAME, .shape = SHAPE_JAVA_MAP, "#O"},
    {"java.util.Collections$SingletonMap", BY_NAME, .shape = SHAPE_SINGLETON_MAP},
    TEMPLATE("java.util.Collections$EmptyList", BY_NAME, "[]"),
    TEMPLATE("java.util.Collections$EmptySet", BY_NAME, "[]"),
    TEMPLATE("java.util.Collections$EmptyMap", BY_NAME, "{}"),
    TEMPLATE("java.util.Collections$SingletonList", BY_NAME, "[%O]"),
    TEMPLATE("java.util.Collections$SingletonSet", BY_NAME, "[%O]"),
    TEMPLATE("java.util.Collections$UnmodifiableCollection", IDS(118, 118), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableRandomAccessList", IDS(119, 119), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableList", IDS(120, 120), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableMap", IDS(121, 121), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableSet", IDS(122, 122), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableSortedMap", IDS(123, 123), "%O"),
    TEMPLATE("java.util.Collections$UnmodifiableSortedSet", IDS(124, 124), "%O"),

    /* Spark's own. */
    {CATALYST "UnsafeRow", {205, 205}, .shape = SHAPE_UNSAFE_ROW, .is_final = true},
    {CATALYST "GenericInternalRow", {-1, 201}, .shape = SHAPE_INTERNAL_ROW},
    TEMPLATE(CATALYST "GenericRow", BY_NAME, "%O"),
    {CATALYST "GenericRowWithSchema", BY_NAME, .shape = SHAPE_ROW},
    TEMPLATE(SPARK "ml.linalg.DenseVector", IDS(246, 252),
             "{\"@class\":\"org.apache.spark.ml.linalg.DenseVector\",\"values\":%d}"),
    TEMPLATE(SPARK "ml.linalg.SparseVector", IDS(249, 255),
             "{\"@class\":\"org.apache.spark.ml.linalg.SparseVector\",\"indices\":%i,\"size\":%I,"
             "\"values\":%d}"),
    TEMPLATE(SPARK "mllib.linalg.DenseVector", IDS(255, 261),
             "{\"@class\":\"org.apache.spark.mllib.linalg.DenseVector\",\"values\":%d}"),
    TEMPLATE(SPARK "mllib.linalg.SparseVector", IDS(258, 264),
             "{\"@class\":\"org.apache.spark.mllib.linalg.SparseVector\",\"indices\":%i,\"size\":%"
             "I,\"values\":%d}"),
    {SPARK "SerializableWritable", {35, 35}, .shape = SHAPE_JAVA_STREAM},
    {SPARK "util.SerializableConfiguration", {36, 36}, .shape = SHAPE_JAVA_STREAM},
    {SPARK "util.SerializableJobConf", {37, 37}, .shape = SHAPE_JAVA_STREAM},
    {SQL_TYPES "StructType", {221, 221}, .shape = SHAPE_SCHEMA, "#I#B#O%O#O#O", "#I#B#O%O#O#O#O"},
    {SQL_TYPES "StructField", {219, 219}, .shape = SHAPE_SCHEMA, "#O#O%t#Z", "#B#O#O#O%t#t#Z"},
    {SQL_TYPES "Metadata", {217, 217}, .shape = SHAPE_SCHEMA, "#I#Z#O"},
    {SQL_TYPES "ArrayType", BY_NAME, .shape = SHAPE_SCHEMA, "#Z#O"},
    {SQL_TYPES "MapType", BY_NAME, .shape = SHAPE_SCHEMA, "#O#Z#O"},
    {SQL_TYPES "DecimalType", {224, 224}, .shape = SHAPE_SCHEMA, "#I#I"},
    {SQL_TYPES "IntegerType$", {213, 213}, .shape = SHAPE_SCHEMA, ""},
    {SQL_TYPES "LongType$", {214, 214}, .shape = SHAPE_SCHEMA, ""},
    {SQL_TYPES "DoubleType$", {216, 216}, .shape = SHAPE_SCHEMA, ""},
    {SQL_TYPES "StringType$", {218, 218}, .shape = SHAPE_SCHEMA, ""},
    {SQL_TYPES "DateType$", {223, 223}, .shape = SHAPE_SCHEMA, ""},

    /* Read only as the class of an array, or of what a collection keeps beside its elements. */
    {"java.lang.Object", {128, 129}, .shape = SHAPE_UNKNOWN},
    {SPARK "sql.catalyst.InternalRow", {202, 202}, .shape = SHAPE_UNKNOWN},
    {SPARK "sql.Row", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"scala.Option", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"scala.collection.Seq", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"scala.collection.Map", BY_NAME, .shape = SHAPE_UNKNOWN},
    {IMMUTABLE "Seq", BY_NAME, .shape = SHAPE_UNKNOWN},
    {IMMUTABLE "List", BY_NAME, .shape = SHAPE_UNKNOWN},
    {IMMUTABLE "Set", BY_NAME, .shape = SHAPE_UNKNOWN},
    {IMMUTABLE "Map", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"java.util.List", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"java.util.Map", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"java.util.Set", BY_NAME, .shape = SHAPE_UNKNOWN},
    {"scala.reflect.ClassTag$GenericClassTag", {196, 194}, .shape = SHAPE_SCHEMA, "#L"},
    {"scala.math.Ordering$Byte$", {146, 147}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Short$", {147, 148}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Int$", {148, 149}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Long$", {149, 150}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Float$", {150, 151}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Double$", {151, 152}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Boolean$", {152, 153}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$Char$", {153, 154}, .shape = SHAPE_SCHEMA, ""},
    {"scala.math.Ordering$String$", {154, 155}, .shape = SHAPE_SCHEMA, ""},
};

static const struct {
    const char *name;
    int16_t ids[SPARK_LINES];
} arrays[] = {
    {"[Ljava.lang.String;", {26, 26}},
    {"[[Ljava.lang.String;", {27, 27}},
    {"[Ljava.lang.Object;", {126, 127}},
    {"[[B", {198, 196}},
    {"[Lorg.apache.spark.sql.types.StructField;", {220, 220}},
    {"[Lscala.Tuple1;", {173, 170}},
    {"[Lscala.Tuple2;", {174, 171}},
    {"[Lscala.Tuple3;", {175, 172}},
    {"[Lscala.Tuple4;", {176, 173}},
    {"[Lscala.Tuple5;", {177, 174}},
    {"[Lscala.Tuple6;", {178, 175}},
    {"[Lscala.Tuple7;", {179, 176}},
    {"[Lscala.Tuple8;", {180, 177}},
    {"[Lscala.Tuple9;", {181, 178}},
    {"[Lscala.Tuple10;", {182, 179}},
    {"[Lscala.Tuple11;", {183, 180}},
    {"[Lscala.Tuple12;", {184, 181}},
    {"[Lscala.Tuple13;", {185, 182}},
    {"[Lscala.Tuple14;", {186, 183}},
    {"[Lscala.Tuple15;", {187, 184}},
    {"[Lscala.Tuple16;", {188, 185}},
    {"[Lscala.Tuple17;", {189, 186}},
    {"[Lscala.Tuple18;", {190, 187}},
    {"[Lscala.Tuple19;", {191, 188}},
    {"[Lscala.Tuple20;", {192, 189}},
    {"[Lscala.Tuple21;", {193, 190}},
    {"[Lscala.Tuple22;", {194, 191}},
};

/* Families of classes that are laid out alike. */
static const struct kryo_type *family_of(struct bytes name)
{
    static const struct kryo_type simple_type = {"a simple SQL type", .shape = SHAPE_SCHEMA, ""};
    static const struct kryo_type manifest = {"a Manifest", .shape = SHAPE_SCHEMA, "#I"};
    if (bytes_start_with(name, bytes_of(SQL_TYPES)) && name.start[name.size - 1] == '$')
        return &simple_type;
    return bytes_start_with(name, bytes_of("scala.reflect.ManifestFactory$")) ? &manifest : NULL;
}

/* An array's name is a [ for each dimension, and then a primitive's letter, or L, a name and ;. */
struct kryo_class_ref kryo_type_named(struct bytes name)
{
    unsigned dimensions = 0;
    for (; name.size > 2 && name.start[0] == '[' && dimensions < MOST_DIMENSIONS; dimensions++)
        name = (struct bytes){name.start + 1, name.size - 1};
    if (dimensions > 0 && name.start[0] == 'L' && name.start[name.size - 1] == ';')
        name = (struct bytes){name.start + 1, name.size - 2};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (bytes_equal(name, bytes_of(types[i].name)))
            return (struct kryo_class_ref){&types[i], dimensions};
    return (struct kryo_class_ref){family_of(name), dimensions};
}

static struct kryo_class_ref by_id[SPARK_LINES][KRYO_ID_COUNT];

static void index_class(const int16_t ids[SPARK_LINES], struct kryo_class_ref class)
{
    for (size_t line = 0; line < SPARK_LINES; line++)
        if (ids[line] >= 0)
            by_id[line][ids[line]] = class;
}

static void index_classes(void)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        index_class(types[i].ids, (struct kryo_class_ref){.type = &types[i]});
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        index_class(arrays[i].ids, kryo_type_named(bytes_of(arrays[i].name)));
}

const struct kryo_class_ref *kryo_types_by_id(enum spark_line line)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_classes);
    return by_id[line];
}
