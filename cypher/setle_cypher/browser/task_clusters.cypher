// Tasks, and the clusters that they share. $task is the start of their names.
MATCH (task:Task {namespace: $namespace})
WHERE task.name STARTS WITH coalesce($task, '')
OPTIONAL MATCH path = (task)-[:IN_CLUSTER]->()
RETURN task, path
