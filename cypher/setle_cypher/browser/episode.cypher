// One episode as a graph: $episode, or else the shortest success.
MATCH (episode:Episode {namespace: $namespace})
WHERE $episode IS NULL OR episode.id = $episode
WITH episode ORDER BY episode.success DESC, episode.steps, episode.id LIMIT 1
MATCH (episode)-[:HAS_STATE]->(state)
CALL (episode, state) {
  MATCH path = (episode)-[:HAS_STATE]->(state) RETURN path
  UNION ALL
  // An object that a state shows in several places is drawn with one edge.
  MATCH path = (state)-[:HAS_OBJECT]->(object) WITH object, collect(path)[0] AS path RETURN path
  UNION ALL
  MATCH path = (state)-[:INFLUENCES]->()-[:OUTCOME]->() RETURN path
  UNION ALL
  MATCH (state)-[:INFLUENCES]->(affordance)
  MATCH path = ()-[:TAKES_PART|PRODUCES]->(affordance) RETURN path
  UNION ALL
  MATCH (state)-[:INFLUENCES]->(affordance)<-[:PRODUCES]-(interaction), (object)-[:TAKES_PART]->(affordance)
  MATCH path = (object)-[:CONTRIBUTES]->(interaction) RETURN path
}
RETURN DISTINCT path
