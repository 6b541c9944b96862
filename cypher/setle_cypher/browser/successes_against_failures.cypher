// Successes against failures: the share of each in which an action on an object changed the state.
MATCH (episode:Episode {namespace: $namespace})
WHERE $task IS NULL OR episode.task = $task
WITH episode.task AS task, collect(episode) AS episodes,
  sum(toInteger(episode.success)) AS successes, sum(toInteger(NOT episode.success)) AS failures
WHERE successes > 0 AND failures > 0
CALL (episodes) {
  UNWIND episodes AS episode
  MATCH (episode)-[:HAS_STATE]->()-[:INFLUENCES]->(affordance {changed: true})
  OPTIONAL MATCH (object)-[:TAKES_PART]->(affordance)
  WITH DISTINCT episode, affordance.action AS action, object.name AS object
  RETURN action, object, sum(toFloat(toInteger(episode.success))) AS won, count(*) AS seen
}
WITH task, action, object, won / successes AS in_successes, (seen - won) / failures AS in_failures
RETURN task, action, object, round(in_successes, 3) AS in_successes, round(in_failures, 3) AS in_failures
ORDER BY abs(in_successes - in_failures) DESC, task, action, object LIMIT 100
