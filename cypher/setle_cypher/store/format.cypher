CALL db.info() YIELD name
OPTIONAL MATCH (format:Format {name: 'setle'})
RETURN name AS database, coalesce(format.version, 0) AS version
