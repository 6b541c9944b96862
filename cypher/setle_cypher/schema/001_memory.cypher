// Format version 1. The files in this folder are applied in order, one version each.

CREATE CONSTRAINT setle_format IF NOT EXISTS FOR (n:Format) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT setle_namespace IF NOT EXISTS FOR (n:Namespace) REQUIRE n.name IS UNIQUE;

CREATE CONSTRAINT setle_change IF NOT EXISTS FOR (n:Change) REQUIRE (n.namespace, n.seq) IS UNIQUE;
CREATE INDEX setle_change_of_episode IF NOT EXISTS FOR (n:Change) ON (n.namespace, n.episode_id);
CREATE CONSTRAINT setle_original IF NOT EXISTS FOR (n:Original) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT setle_encoder IF NOT EXISTS FOR (n:Encoder) REQUIRE (n.namespace, n.id) IS UNIQUE;

CREATE CONSTRAINT setle_episode IF NOT EXISTS FOR (n:Episode) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT setle_object IF NOT EXISTS FOR (n:Object) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT setle_interaction IF NOT EXISTS FOR (n:Interaction) REQUIRE (n.namespace, n.id) IS UNIQUE;
CREATE CONSTRAINT setle_task IF NOT EXISTS FOR (n:Task) REQUIRE (n.namespace, n.name) IS UNIQUE;
CREATE CONSTRAINT setle_cluster IF NOT EXISTS FOR (n:Cluster) REQUIRE (n.namespace, n.id) IS UNIQUE;

// No fixed dimensions: each namespace has its own encoder.
CREATE VECTOR INDEX setle_episode_embedding IF NOT EXISTS FOR (n:Episode) ON n.embedding
OPTIONS {indexConfig: {`vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false}};
