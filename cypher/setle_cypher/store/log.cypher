// A page of the log, or one row without an entry. Nothing is locked: see log.py.
MATCH (namespace:Namespace {name: $namespace})
WITH namespace.head AS head, namespace.settled AS settled
OPTIONAL CALL (head) {
  MATCH (change:Change)
  USING INDEX SEEK change:Change(namespace, seq)
  WHERE change.namespace = $namespace AND change.seq > $after
  RETURN change.seq AS seq, change
  ORDER BY change.namespace, change.seq
  LIMIT $limit
}
RETURN head, settled, seq, change.data AS data
