import java.time.Duration;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.*;
import scala.Tuple2;
import scala.collection.Iterator;

/** A processor for transformWithState, with each kind of state variable. It needs Spark 4. */
public class StateVariables extends StatefulProcessor<String, Row, Long> {
    private transient ValueState<Long> total;
    private transient ListState<Tuple2<Long, String>> payments;
    private transient MapState<String, Long> amounts;
    private final boolean hasTtl;

    StateVariables(boolean hasTtl) {
        this.hasTtl = hasTtl;
    }

    public static Dataset<Row> transform(Dataset<Row> events, boolean hasTtl) {
        return StreamingState.byUser(events).transformWithState(new StateVariables(hasTtl),
                hasTtl ? TimeMode.ProcessingTime() : TimeMode.EventTime(), OutputMode.Append(),
                Encoders.LONG()).toDF();
    }

    /** Spark hashes each amount as a long, and stores it as a string. */
    public static Dataset<Row> transformByAmount(Dataset<Row> events) {
        return events.groupBy("amount").as(Encoders.STRING(), Encoders.row(events.schema()))
                .transformWithState(new StateVariables(false), TimeMode.EventTime(), OutputMode.Append(),
                        Encoders.LONG()).toDF();
    }

    @Override
    public void init(OutputMode outputMode, TimeMode timeMode) {
        TTLConfig ttl = hasTtl ? new TTLConfig(Duration.ofDays(1)) : TTLConfig.NONE();
        total = getHandle().getValueState("total", Encoders.LONG(), ttl);
        payments = getHandle().getListState("payments", Encoders.tuple(Encoders.LONG(), Encoders.STRING()), ttl);
        amounts = getHandle().getMapState("by/item é", Encoders.STRING(), Encoders.LONG(), ttl);
        getHandle().getValueState("never", Encoders.LONG(), ttl);
    }

    @Override
    public Iterator<Long> handleInputRows(String user, Iterator<Row> rows, TimerValues timers) {
        while (rows.hasNext()) {
            Row row = rows.next();
            long amount = row.<Long>getAs("amount");
            total.update(amount + (total.exists() ? total.get() : 0));
            payments.appendValue(new Tuple2<>(amount, "a,b"));
            amounts.updateValue(row.getAs("item"), amount);
            getHandle().registerTimer(4_000_000_000_000L + amount % 2);
            if (amount == 13) {
                total.clear();
                payments.clear();
                amounts.removeKey(row.getAs("item"));
            }
        }
        return scala.collection.Iterator$.MODULE$.empty();
    }
}
