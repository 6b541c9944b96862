import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.neo4j.cli.ExecutionContext;
import org.neo4j.commandline.admin.security.SetInitialPasswordCommand;
import org.neo4j.dbms.api.DatabaseManagementService;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import picocli.CommandLine;

/** Neo4j Community with Bolt on loopback. Arguments: PORT FOLDER, or --rehearse FOLDER to start and stop. */
public final class LocalNeo4j {
    public static void main(String[] arguments) throws Exception {
        boolean rehearsal = arguments[0].equals("--rehearse");
        String address = "127.0.0.1:" + (rehearsal ? "0" : arguments[0]);
        Path home = Files.createDirectories(Path.of(arguments[1]).toAbsolutePath());
        String password = System.getenv().getOrDefault("SETLE_NEO4J_PASSWORD", "");
        if (!password.isEmpty() && !Files.exists(home.resolve("data/databases"))) {
            setInitialPassword(home, password);
        }
        DatabaseManagementService service = new DatabaseManagementServiceBuilder(home)
                .loadPropertiesFromFile(writeSettings(home, address, password))
                .build();
        if (rehearsal) {
            service.database("neo4j").executeTransactionally("UNWIND [1] AS n MERGE (:A {n: n})-[:B]->(:A)");
            service.shutdown();
            System.exit(0);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(service::shutdown));
        System.out.println("Neo4j is ready at neo4j://" + address + ", with its data in " + home);
        Thread.currentThread().join();
    }

    private static Path writeSettings(Path home, String address, String password) throws IOException {
        String settings = """
                # Written at every start.
                server.bolt.enabled=true
                server.bolt.listen_address=%1$s
                server.bolt.advertised_address=%1$s
                server.bolt.telemetry.enabled=false
                server.http.enabled=false
                dbms.usage_report.enabled=false
                dbms.security.auth_enabled=%2$s
                server.memory.pagecache.size=512m
                db.tx_log.rotation.size=64m
                db.tx_log.rotation.retention_policy=keep_none
                """;
        return Files.writeString(home.resolve("launcher.conf"), settings.formatted(address, !password.isEmpty()));
    }

    private static void setInitialPassword(Path home, String password) {
        var command = new SetInitialPasswordCommand(new ExecutionContext(home, home.resolve("conf")));
        int status = new CommandLine(command).setExpandAtFiles(false).execute("--", password);
        if (status != 0) {
            System.exit(status);
        }
    }
}
