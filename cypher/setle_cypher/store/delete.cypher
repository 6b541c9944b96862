// An episode, its log entries, and the shared nodes and edges that nothing else uses.
MATCH (episode:Episode {namespace: $namespace, id: $id})
USING INDEX SEEK episode:Episode(namespace, id)
CALL () {
  MATCH (change:Change {namespace: $namespace, episode_id: $id})
  USING INDEX SEEK change:Change(namespace, episode_id)
  DELETE change
}
CALL () {
  MATCH (original:Original {namespace: $namespace, id: $id})
  USING INDEX SEEK original:Original(namespace, id)
  DELETE original
}
CALL (episode) {
  MATCH (episode)-[:HAS_STATE]->()-[:INFLUENCES]->(affordance)
  WITH DISTINCT affordance
  MATCH (object)-[:TAKES_PART]->(affordance)<-[:PRODUCES]-(interaction)
  WITH object, interaction, count(*) AS steps
  MATCH (object)-[edge:CONTRIBUTES]->(interaction)
  SET edge.steps = edge.steps - steps
  WITH edge
  WHERE edge.steps = 0
  DELETE edge
}
WITH episode,
  COLLECT { MATCH (episode)-[:HAS_STATE]->(state) RETURN state } AS states,
  COLLECT { MATCH (episode)-[:HAS_STATE]->()-[:INFLUENCES]->(affordance) RETURN affordance } AS affordances,
  COLLECT { MATCH (episode)-[:OF_TASK]->(task) RETURN task }
    + COLLECT { MATCH (episode)-[:HAS_STATE]->()-[:HAS_OBJECT]->(object) RETURN DISTINCT object }
    + COLLECT {
      MATCH (episode)-[:HAS_STATE]->()-[:INFLUENCES]->()<-[:PRODUCES]-(interaction) RETURN DISTINCT interaction
    } AS shared
FOREACH (own IN [episode] + states + affordances | DETACH DELETE own)
WITH shared
UNWIND shared AS node
WITH node
WHERE NOT EXISTS { (node)--() }
DELETE node
