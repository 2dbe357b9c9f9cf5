import java.util.Collections;
import org.apache.spark.api.java.function.FlatMapGroupsWithStateFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.KeyValueGroupedDataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.GroupStateTimeout;
import org.apache.spark.sql.streaming.OutputMode;
import scala.Tuple2;

/** The streaming queries that need code on the JVM. Their input has `user`, `amount` and `time`. */
public class StreamingState {
    static KeyValueGroupedDataset<String, Row> byUser(Dataset<Row> events) {
        return events.filter("user IS NOT NULL")
                .groupByKey((MapFunction<Row, String>) row -> row.getAs("user"), Encoders.STRING());
    }

    /** Sums each user's amounts, and forgets a user who pays 13. */
    public static Dataset<Row> flatMapGroups(Dataset<Row> events) {
        FlatMapGroupsWithStateFunction<String, Row, Tuple2<Long, String>, Long> update = (user, rows, state) -> {
            while (rows.hasNext()) {
                long amount = rows.next().<Long>getAs("amount");
                state.update(new Tuple2<>(amount + (state.exists() ? state.get()._1() : 0), user));
                state.setTimeoutTimestamp(4_000_000_000_000L);
                if (amount == 13)
                    state.remove();
            }
            return Collections.emptyIterator();
        };
        return byUser(events).flatMapGroupsWithState(update, OutputMode.Append(),
                Encoders.tuple(Encoders.LONG(), Encoders.STRING()), Encoders.LONG(),
                GroupStateTimeout.EventTimeTimeout()).toDF();
    }
}
