import java.time.Duration;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.*;
import scala.collection.Iterator;

/** Versions of a processor for transformWithState, each with one change. It needs Spark 4. */
public class ChangedVariables<K> extends StatefulProcessor<K, Row, Long> {
    private final String change;
    private transient Runnable update;

    ChangedVariables(String change) {
        this.change = change;
    }

    public static Dataset<Row> transform(Dataset<Row> events, String change) {
        return change.equals("rekeyed") ? transformBy(events, "amount", Encoders.LONG(), "renamed")
                : transformBy(events, "user", Encoders.STRING(), change);
    }

    private static <K> Dataset<Row> transformBy(Dataset<Row> events, String column, Encoder<K> key, String change) {
        return events.groupBy(column).as(key, Encoders.row(events.schema()))
                .transformWithState(new ChangedVariables<K>(change),
                        change.equals("timeless") ? TimeMode.None() : TimeMode.ProcessingTime(),
                        change.equals("update") ? OutputMode.Update() : OutputMode.Append(), Encoders.LONG()).toDF();
    }

    @Override
    public void init(OutputMode outputMode, TimeMode timeMode) {
        TTLConfig ttl = change.equals("ttl") ? new TTLConfig(Duration.ofDays(1)) : TTLConfig.NONE();
        if (change.equals("list")) {
            ListState<Long> total = getHandle().getListState("total", Encoders.LONG(), ttl);
            update = () -> total.appendValue(1L);
        } else if (change.equals("int")) {
            ValueState<Integer> total = getHandle().getValueState("total", Encoders.INT(), ttl);
            update = () -> total.update(total.exists() ? total.get() + 1 : 1);
        } else {
            ValueState<Long> total = getHandle().getValueState(change.equals("renamed") ? "sum" : "total",
                    Encoders.LONG(), ttl);
            update = () -> total.update(total.exists() ? total.get() + 1 : 1);
        }
        if (change.equals("map"))
            getHandle().getMapState("items", Encoders.STRING(), Encoders.LONG(), ttl);
        if (change.equals("map-by-long"))
            getHandle().getMapState("items", Encoders.LONG(), Encoders.LONG(), ttl);
    }

    @Override
    public Iterator<Long> handleInputRows(K key, Iterator<Row> rows, TimerValues timers) {
        update.run();
        return scala.collection.Iterator$.MODULE$.empty();
    }
}
