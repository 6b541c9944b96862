// Similar episodes: the 10 nearest to $episode, or else to the shortest success.
MATCH (episode:Episode {namespace: $namespace})
WHERE $episode IS NULL OR episode.id = $episode
WITH episode ORDER BY episode.success DESC, episode.steps, episode.id LIMIT 1
// The index spans all namespaces and cannot filter, so ask it for many. Its score is (1 + cosine) / 2.
CALL db.index.vector.queryNodes('setle_episode_embedding', 1000, episode.embedding) YIELD node, score
WHERE node.namespace = episode.namespace AND node <> episode
RETURN episode.id AS episode, node.id AS similar, node.task AS task, node.name AS outcome,
  round(2 * score - 1, 4) AS cosine
ORDER BY cosine DESC, similar LIMIT 10
