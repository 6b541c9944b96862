// Every episode takes its embedding under the new encoder from the log.
MATCH (namespace:Namespace {name: $namespace})
SET namespace.encoder = $encoder
WITH namespace
MATCH (change:Change)
USING INDEX SEEK change:Change(namespace, seq)
WHERE change.namespace = $namespace AND change.seq > 0 AND change.encoder = $encoder
CALL (change) {
  MATCH (episode:Episode {namespace: $namespace, id: change.episode_id})
  USING INDEX SEEK episode:Episode(namespace, id)
  SET episode.encoder = $encoder, episode.embedding = change.whole
}
