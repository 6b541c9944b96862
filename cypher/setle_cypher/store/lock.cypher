// Writing a property takes the node's lock until the transaction ends.
// `properties` reads after that. The planner would fetch `namespace.head` before the write, and so too early.
MERGE (namespace:Namespace {name: $namespace})
SET namespace.locked = true
REMOVE namespace.locked
RETURN properties(namespace) AS state
