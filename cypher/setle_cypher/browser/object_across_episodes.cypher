// An object across episodes: where each of the latest 25 first saw $object, or else the object seen most.
MATCH (object:Object {namespace: $namespace})
WHERE $object IS NULL OR object.id STARTS WITH $object
WITH object ORDER BY COUNT { (object)<-[:HAS_OBJECT]-() } DESC, object.id LIMIT 1
MATCH path = (episode:Episode)-[:HAS_STATE]->(state)-[:HAS_OBJECT]->(object)
WITH episode, path ORDER BY state.step
WITH episode, collect(path)[0] AS path
RETURN path ORDER BY episode.stored_at DESC LIMIT 25
