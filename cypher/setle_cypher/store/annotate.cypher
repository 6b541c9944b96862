MERGE (task:Task {namespace: $namespace, name: $task})
WITH task
CALL (task) {
  MATCH (task)-[edge:IN_CLUSTER]->(cluster)
  DELETE edge
  WITH cluster
  WHERE NOT EXISTS { (cluster)--() }
  DELETE cluster
}
CALL (task) {
  UNWIND $clusters AS row
  MERGE (cluster:Cluster {namespace: $namespace, id: row.id})
  SET cluster += row
  CREATE (task)-[:IN_CLUSTER]->(cluster)
}
WITH task
WHERE NOT EXISTS { (task)--() }
DELETE task
