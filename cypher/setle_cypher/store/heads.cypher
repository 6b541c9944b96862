MATCH (namespace:Namespace)
WHERE namespace.head > 0
RETURN namespace.name AS name, namespace.head AS head
