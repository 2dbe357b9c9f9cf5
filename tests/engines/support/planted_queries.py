"""Queries as people write them, over tables in which the cause of a slow stage is planted.

What each query expects follows from the tables' definitions alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness import new_folder
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

ROWS = 40_000
CUSTOMERS = 10_000
HOT = ROWS * 2 // 5
RDD_ROWS = 20_000
RDD_HOT = RDD_ROWS * 3 // 5
RDD_REDUCERS = 8
STATUSES = ["new", "paid", "shipped"]
ROWS_BY_STATUS = [len(range(i, ROWS, 3)) for i in range(3)]

# Each column's value in two orders out of five, and its value in the others.
SKEWED_COLUMNS = {
    "customer_id": ("42", "1000 + id"),
    "coupon_id": ("null", "id"),
    "product_id": ("7", "int(100 + id)"),
    "email": ("array('Guest', 'GUEST', 'guest')[id % 3] || '@example.com'", "'User' || id || '@example.com'"),
    "referrer": ("array('', ' ', '   ')[id % 3]", "' site' || id"),
    "promo": ("null", "'promo' || id"),
    "country": ("'US'", "'c' || id % 97"),
    "city": ("'New York'", "'city' || id"),
    "channel": ("'web'", "'channel' || id % 7"),
    "phone": ("'555000' || id", "string(100000 + id) || '0000'"),
    "url": ("'https://shop.example.com/item/' || id", "'https://host' || id || '.example.org/'"),
    "ts": ("timestamp'2024-11-29' + interval 1 second * id", "timestamp'1950-01-01' + interval 1 day * (id % 20000)"),
    "day": ("date'2024-11-29'", "date'1950-01-01' + int(id % 20000)"),
    "amount": ("9.99", "cast(10 + id / 100 as decimal(10, 2))"),
}
EVEN_COLUMNS = {
    "order_id": "id * 7 + 1",
    "buyer_id": f"id % {CUSTOMERS}",
    "status": f"array{tuple(STATUSES)}[id % 3]",
    "note": "md5(string(id))",
}
CUSTOMER_COLUMNS = {
    "customer_id": "id + 1",
    "email": "if(id = 0, 'guest@example.com', 'user' || id || '@example.com')",
    "promo": "if(id = 0, null, 'promo' || id)",
    "country": "if(id = 0, 'US', 'c' || id % 97)",
    "city": "if(id = 0, 'New York', 'city' || id)",
    "name": "md5(string(-id))",
}


def table(spark, rows, maps, **columns):
    return spark.range(0, rows, 1, maps).selectExpr(*(f"{value} as {name}" for name, value in columns.items()))


def create_tables(spark):
    skewed = {name: f"if(id % 5 < 2, {hot}, {other})" for name, (hot, other) in SKEWED_COLUMNS.items()}
    table(spark, ROWS, 2, **skewed, **EVEN_COLUMNS).createOrReplaceTempView("orders")
    table(spark, CUSTOMERS, 1, **CUSTOMER_COLUMNS).createOrReplaceTempView("customers")


def compute(frame):
    frame.write.format("noop").mode("overwrite").save()


@dataclass
class Query:
    """`job` is SQL, or a function that takes the session, and gives a DataFrame, an RDD or None.

    The cause belongs to the query's largest shuffle. `keys` pairs each key that fills it with its
    rows, or with None where the maps combine rows.
    """

    name: str
    job: str | Callable[[SparkSession], object]
    cause: str | None = None
    keys: list[tuple[list, int | None]] = field(default_factory=list)

    def run(self, spark):
        spark.sparkContext.setJobDescription(self.name)
        result = spark.sql(self.job) if isinstance(self.job, str) else self.job(spark)
        if isinstance(result, DataFrame):
            compute(result)
        elif isinstance(result, RDD):
            result.count()
        spark.sparkContext.setJobDescription(None)


def hot(name, job, key, rows=HOT):
    return Query(name, job, "hot_key", [(key, rows)])


def by_status(name, job):
    return Query(name, job, "few_keys", [([status], rows) for status, rows in zip(STATUSES, ROWS_BY_STATUS)])


def join(condition, kind="inner", hint="merge"):
    return f"select /*+ {hint}(c) */ o.order_id, o.note, c.name from orders o {kind} join customers c on {condition}"


def window(partitioning):
    return f"select note, row_number() over ({partitioning} order by order_id) from orders"


def repartition(*keys, columns):
    return lambda spark: spark.table("orders").select("order_id", *columns, "note").repartition(*map(F.expr, keys))


def join_of_parquet_tables(spark):
    orders = spark.table("orders").select("order_id", "day", "amount", "note")
    days = table(spark, 5000, 1, day="date'2024-12-31' - int(id)", holiday="id % 9 = 0")
    folder = new_folder("parquet")
    orders.write.parquet(str(folder / "orders"))
    days.write.parquet(str(folder / "days"))
    orders, days = (spark.read.parquet(str(folder / name)) for name in ("orders", "days"))
    return orders.join(days.hint("merge"), "day")


def users(spark):
    plan, locale = "if(id % 1000 = 0, 'gold', 'free')", "if(id % 2 = 0, 'en', 'de')"
    return table(spark, 400_000, 1, user_id="id + 1", plan=plan, locale=locale)


def join_too_large_to_broadcast(spark):
    """The users are above the 10 MiB up to which Spark broadcasts a side, in its estimate and in fact."""
    clicks = table(spark, 200_000, 2, user_id="if(id % 4 = 0, -1, id)", page="md5(string(id))")
    return clicks.join(users(spark), "user_id", "left")


def join_on_a_pair_at_three_times_the_median(spark):
    """A reducer has about 400 rows, and the pair adds 1,000 to one."""

    def key(is_hot):
        return {"store": f"if({is_hot}, 12, id % 300)", "sku": f"if({is_hot}, 'A-1', 'S-' || id)"}

    sales = table(spark, 80_000, 2, **key("id % 80 = 0"), note="md5(string(id))")
    stock = table(spark, 10_000, 1, **key("id = 0"), units="id % 50")
    return sales.join(stock.hint("merge"), ["store", "sku"])


def many_to_many(rows, repeats):
    """The two sides have one key in common that each of them repeats."""

    def job(spark):
        session = f"if(id < {repeats}, 'unknown', 's' || id)"
        views = table(spark, rows, 2, session=session, page="md5(string(id))")
        clicks = table(spark, rows, 2, session=session, target="id")
        return views.join(clicks.hint("merge"), "session")

    return job


def repartition_by_python_udf(spark):
    domain = F.udf(lambda url: url.split("/")[2])
    return spark.table("orders").select("url", "note").repartition(domain("url"))


def keys_that_collide(spark):
    """About 5,000 different keys hash to reducer 7, and 100 to each of the others."""
    devices = table(spark, 1_000_000, 2, device="id * 3", note="md5(string(id))")
    return devices.where("device < 60000 or pmod(hash(device), 200) = 7").repartition("device")


def two_hot_keys(spark):
    visitor = "case when id % 10 < 3 then 'bot' when id % 10 < 5 then 'anonymous' else 'v' || id end"
    visits = table(spark, ROWS, 2, visitor=visitor, note="md5(string(id))")
    return visits.selectExpr("*", "count(*) over (partition by visitor)")


def window_that_spills(spark):
    """The one query with settings of its own: by default, it would take gigabytes to spill."""
    limits = [f"spark.sql.windowExec.buffer.{name}.threshold" for name in ("in.memory", "spill")]
    for limit in limits:
        spark.conf.set(limit, HOT // 4)
    compute(spark.sql(window("partition by promo")))
    for limit in limits:
        spark.conf.unset(limit)


def pairs(spark, key_of):
    """The values hardly compress."""
    numbers = spark.sparkContext.range(RDD_ROWS, numSlices=2)
    return numbers.map(lambda n: (key_of(n), f"{n * 0x9E3779B97F4A7C15 % 2**64:x}"))


def skewed_pairs(spark, key="guest", other="user{}".format):
    return pairs(spark, lambda n: key if n % 5 < 3 else other(n))


def rdd_join(spark):
    names = spark.sparkContext.parallelize([(n, f"name{n}") for n in range(2000)], 1)
    return skewed_pairs(spark, 42, int).join(names, RDD_REDUCERS)


def rdd_sort(spark):
    return skewed_pairs(spark, 5000, int).sortByKey(numPartitions=RDD_REDUCERS)


def rdd_keys_that_collide(spark):
    """An integer is its own hash in Python."""
    return pairs(spark, lambda n: n * RDD_REDUCERS if n % 5 < 3 else n).partitionBy(RDD_REDUCERS)


def stream(transform):
    def job(spark):
        source = spark.readStream.format("rate-micro-batch").options(rowsPerBatch=ROWS, numPartitions=2).load()
        events = source.selectExpr("if(value % 5 < 2, 42, 1000 + value) as customer_id", "md5(string(value)) as note")
        writer = transform(events).writeStream.format("noop").trigger(once=True)
        writer.start(checkpointLocation=str(new_folder("checkpoint"))).awaitTermination()

    return job


def with_customers(events):
    customers = events.sparkSession.table("customers").select("customer_id", "name")
    return events.join(customers.hint("merge"), "customer_id")


def join_that_becomes_a_broadcast(spark):
    """The skewed side is shuffled. Then the other turns out small, and each task reads one map."""
    orders = spark.table("orders").selectExpr("customer_id as user_id", "note")
    return orders.join(users(spark).where("plan = 'gold'"), "user_id", "left")


def join_with_a_small_dimension(spark):
    staff = table(spark, 25, 1, buyer_id="id * 11", role="'role' || id")
    return spark.table("orders").select("buyer_id", "note").join(staff.hint("merge"), "buyer_id", "left")


PLANTED = [
    hot("inner join", join("o.customer_id = c.customer_id"), [42]),
    hot("outer join with nulls", join("o.coupon_id = c.customer_id", "left"), [None]),
    # Spark partitions both sides by coalesce(promo, '') and isnull(promo).
    hot("null-safe join", join("o.promo <=> c.promo"), ["", True]),
    hot("join on lower", join("lower(o.email) = lower(c.email)"), ["guest@example.com"]),
    hot("join on coalesce", join("coalesce(o.coupon_id, -1) = c.customer_id", "left"), [-1]),
    hot("join on two columns", join("o.country = c.country and o.city = c.city"), ["US", "New York"]),
    hot("hash join of an int with a bigint", join("o.product_id = c.customer_id", hint="shuffle_hash"), [7]),
    hot("full join, hot on the right", "select name, note from customers full join orders using (customer_id)", [42]),
    hot("anti join", "select /*+ merge(c) */ note from orders anti join customers c using (city)", ["New York"]),
    hot("join of Parquet tables", join_of_parquet_tables, ["2024-11-29"]),
    hot("join too large to broadcast", join_too_large_to_broadcast, [-1], 50_000),
    hot("pair at three times the median", join_on_a_pair_at_three_times_the_median, [12, "A-1"], 1000),
    Query("many to many", many_to_many(5000, 1500), "join_multiplies", [(["unknown"], 1500)]),
    Query("many to many in even reducers", many_to_many(100_000, 900), "join_multiplies", [(["unknown"], 900)]),
    hot("window by a hot key", window("partition by customer_id"), [42]),
    hot("window by to_date", window("partition by to_date(ts)"), ["2024-11-29"]),
    hot("window by three columns", window("partition by country, city, channel"), ["US", "New York", "web"]),
    Query("window by two hot keys", two_hot_keys, "hot_key", [(["bot"], ROWS * 3 // 10), (["anonymous"], ROWS // 5)]),
    hot("window that spills", window_that_spills, [None]),
    by_status("window by three values", window("partition by status")),
    Query("window with no partitioning", window(""), "one_partition"),
    hot("collect_list", "select customer_id, collect_list(note) from orders group by customer_id", [42], None),
    hot("collect_set by upper", "select upper(city), collect_set(note) from orders group by 1", ["NEW YORK"], None),
    Query("collect_list of everything", "select collect_list(note) from orders", "one_partition"),
    hot("order by a hot value", "select amount, note from orders order by amount desc", [9.99]),
    hot("order by an expression", "select email, note from orders order by lower(email)", ["guest@example.com"]),
    hot("repartition by trim", repartition("trim(referrer)", columns=["referrer"]), [""]),
    hot("repartition by substring", repartition("substring(phone, 1, 6)", columns=["phone"]), ["555000"]),
    hot("repartition by to_date", repartition("to_date(ts)", columns=["ts"]), ["2024-11-29"]),
    hot(
        "repartition by concat_ws and arithmetic",
        repartition("concat_ws('/', country, city)", "product_id * 2 + 1", columns=["country", "city", "product_id"]),
        ["US/New York", 15],
    ),
    # For a rare function, the key is the value of the column that it reads.
    hot("repartition by soundex", repartition("soundex(city) || sha2(city, 512)", columns=["city"]), ["New York"]),
    hot("repartition by a Python UDF", repartition_by_python_udf, ["shop.example.com"]),
    by_status("repartition by three values", repartition("status", columns=["status"])),
    Query("repartition to one", "select /*+ repartition(1) */ order_id, note from orders", "one_partition"),
    Query("keys that collide", keys_that_collide, "many_keys"),
    hot("RDD groupByKey", lambda spark: skewed_pairs(spark).groupByKey(RDD_REDUCERS), ["guest"], None),
    hot("RDD join", rdd_join, [42], None),
    hot("RDD partitionBy", lambda spark: skewed_pairs(spark).partitionBy(RDD_REDUCERS), ["guest"], RDD_HOT),
    hot("RDD sortByKey", rdd_sort, [5000], RDD_HOT),
    Query("RDD keys that collide", rdd_keys_that_collide, "many_keys"),
    hot("stream joined with a table", stream(with_customers), [42]),
    hot("stream without duplicates", stream(lambda events: events.dropDuplicates(["customer_id"])), [42]),
]

HEALTHY = [
    Query("global count", "select count(*), sum(amount) from orders"),
    Query("group by three values", "select status, count(*), avg(amount) from orders group by status"),
    Query("group by a skewed column", "select customer_id, sum(amount) from orders group by customer_id"),
    Query("group by a hundred values", "select country, max(note) from orders group by country"),
    Query("count distinct by a skewed column", "select country, count(distinct note) from orders group by country"),
    Query("distinct of a skewed column", "select distinct lower(email) from orders"),
    Query("limit", "select status, max(note) from (select * from orders limit 1000) group by status"),
    Query("even join", join("o.buyer_id = c.customer_id")),
    Query("join with a small dimension", join_with_a_small_dimension),
    Query("join that becomes a broadcast", join_that_becomes_a_broadcast),
    Query("even window", window("partition by buyer_id")),
    Query("window over an aggregate", "select status, rank() over (order by count(*)) from orders group by status"),
    Query("even sort", "select order_id, note from orders order by note"),
    Query("round robin", "select /*+ repartition(8) */ customer_id, note from orders"),
    Query("RDD reduceByKey", lambda spark: skewed_pairs(spark).reduceByKey(max, RDD_REDUCERS)),
    Query("RDD even groupByKey", lambda spark: pairs(spark, lambda n: n % 5000).groupByKey(RDD_REDUCERS)),
]
