// What an action did, by the objects that took part: $action, or else every action.
MATCH (episode:Episode {namespace: $namespace})-[:HAS_STATE]->()-[:INFLUENCES]->(affordance)
WHERE ($task IS NULL OR episode.task = $task) AND ($action IS NULL OR affordance.action = $action)
WITH episode, affordance,
  COLLECT { MATCH (object)-[:TAKES_PART]->(affordance) RETURN object.name ORDER BY object.name } AS objects
RETURN affordance.action AS action, objects, count(*) AS tried,
  sum(toInteger(affordance.changed)) AS changed,
  sum(toInteger(episode.terminated AND affordance.step = episode.steps - 1)) AS ended,
  round(avg(affordance.reward), 4) AS mean_reward
ORDER BY tried DESC, action LIMIT 200
