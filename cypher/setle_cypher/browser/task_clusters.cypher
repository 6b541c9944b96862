// Tasks, and the clusters that they share.
MATCH (task:Task {namespace: $namespace})
OPTIONAL MATCH path = (task)-[:IN_CLUSTER]->()
RETURN task, path
