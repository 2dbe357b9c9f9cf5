package org.apache.flink.streaming.connectors.kafka.internals;

/** Stands in for the class in FlinkKafkaConsumer's state. Kryo writes only its name and fields. */
public final class KafkaTopicPartition {
    private final String topic;
    private final int partition;
    private final int cachedHash;

    public KafkaTopicPartition(String topic, int partition) {
        this.topic = topic;
        this.partition = partition;
        this.cachedHash = 31 * topic.hashCode() + partition;
    }
}
