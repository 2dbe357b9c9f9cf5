import org.apache.flink.api.common.state.v2.ListStateDescriptor;
import org.apache.flink.api.common.state.v2.MapStateDescriptor;
import org.apache.flink.api.common.state.v2.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** Keeps its state through the asynchronous API, which only Flink 2 has. */
public final class AsyncState extends KeyedProcessFunction<Long, Long, Long> {
    public void processElement(Long number, Context context, Collector<Long> out) {
        var states = getRuntimeContext();
        states.getState(new ValueStateDescriptor<>("last", Types.LONG)).asyncUpdate(number);
        states.getListState(new ListStateDescriptor<>("numbers", Types.LONG)).asyncAdd(number);
        states.getMapState(new MapStateDescriptor<>("squares", Types.STRING, Types.LONG)).asyncPut("#" + number, number * number);
        context.timerService().registerEventTimeTimer(number);
    }

    public static void build(DataStream<Long> numbers) {
        numbers.keyBy(n -> n % 5, Types.LONG).enableAsyncState().process(new AsyncState()).uid("async");
    }
}
