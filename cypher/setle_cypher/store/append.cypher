// A batch's log entries and the graph of its new episodes, in one round trip.
// The slotted runtime keeps rows in order from UNWIND to collect. The plan only seeks and creates, so
// making it again as the graph grows would stall a write for nothing.
CYPHER runtime=slotted replan=skip
CALL () {
  MATCH (namespace:Namespace {name: $namespace})
  SET namespace.settled = $settled, namespace.head = $settled + size($changes)
  FOREACH (row IN $changes |
    CREATE (:Change {
      namespace: $namespace, seq: row.seq, data: row.data,
      episode_id: row.episode_id, encoder: row.encoder, whole: row.whole
    })
  )
}

// Each shared node is looked up once a batch. Rows then name it by its place in `objects` or `interactions`.
CALL () {
  UNWIND $objects AS row
  MERGE (object:Object {namespace: $namespace, id: row.id})
  ON CREATE SET object.name = 'object ' + left(row.id, 6), object.features = row.features
  RETURN collect(object) AS objects
}
CALL () {
  UNWIND $interactions AS row
  MERGE (interaction:Interaction {namespace: $namespace, id: row.id})
  ON CREATE SET interaction.name = 'interaction ' + left(row.id, 6), interaction.features = row.features
  RETURN collect(interaction) AS interactions
}

// `steps` counts the steps behind the edge, so that a delete knows when it is the last.
CALL (objects, interactions) {
  UNWIND $contributions AS row
  WITH row, objects[row.object] AS object, interactions[row.interaction] AS interaction
  MERGE (object)-[edge:CONTRIBUTES]->(interaction)
  SET edge.steps = coalesce(edge.steps, 0) + row.steps
}

CALL (objects, interactions) {
  UNWIND $episodes AS row
  MERGE (task:Task {namespace: $namespace, name: row.properties.task})
  CREATE (:Original {namespace: $namespace, id: row.properties.id, data: row.original})
  CREATE (episode:Episode {namespace: $namespace, stored_at: datetime()})-[:OF_TASK]->(task)
  SET episode += row.properties
  WITH row, episode, objects, interactions

  CALL (row, episode, objects) {
    UNWIND range(0, size(row.states) - 1) AS step
    WITH step, row.states[step] AS given
    CREATE (episode)-[:HAS_STATE]->(state:State {step: step, name: 'state ' + step, features: given.features})
    FOREACH (index IN range(0, size(given.objects) - 1) |
      FOREACH (object IN [objects[given.objects[index]]] |
        CREATE (state)-[:HAS_OBJECT {position: given.positions[index]}]->(object)
      )
    )
    RETURN collect(state) AS states
  }

  UNWIND range(0, size(row.steps) - 1) AS step
  WITH objects, interactions, step, row.steps[step] AS given, states[step] AS before, states[step + 1] AS after
  CREATE (before)-[:INFLUENCES]->(affordance:Affordance {
    step: step, name: coalesce('action ' + given.action, 'action'),
    action: given.action, params: given.params, reward: given.reward, changed: given.changed
  })-[:OUTCOME]->(after)
  FOREACH (object IN [index IN given.participants | objects[index]] |
    CREATE (object)-[:TAKES_PART]->(affordance)
  )
  FOREACH (interaction IN [index IN given.interactions | interactions[index]] |
    CREATE (interaction)-[:PRODUCES]->(affordance)
  )
}
