MERGE (format:Format {name: 'setle'})
SET format.version = $version
