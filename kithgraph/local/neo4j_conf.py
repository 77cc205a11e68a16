"""The settings of the local Neo4j."""

from kithgraph.local.processes import HOST

_MIB = 2**20
_GIB = 2**30


def heap_bytes(memory: int) -> int:
    """A ceiling: the heap starts small, and shrinks again when the server is idle."""
    return min(max(memory // 6, 512 * _MIB), 4 * _GIB) // _MIB * _MIB


def page_cache_bytes(memory: int) -> int:
    """Also a ceiling: pages are allocated as the store grows into them."""
    return min(max(memory // 8, 128 * _MIB), 4 * _GIB) // _MIB * _MIB


def configuration(bolt: int, http: int, page_cache: int, *, calendar_version: bool) -> dict[str, str]:
    """neo4j.conf. `calendar_version` is for the releases after 5.26, which have more settings."""
    conf = {
        "server.default_listen_address": HOST,
        "server.default_advertised_address": HOST,
        "server.bolt.listen_address": f"{HOST}:{bolt}",
        "server.bolt.advertised_address": f"{HOST}:{bolt}",
        "server.http.listen_address": f"{HOST}:{http}",
        "server.http.advertised_address": f"{HOST}:{http}",
        "dbms.security.auth_enabled": "true",
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "server.bolt.telemetry.enabled": "false",
        # Browser calls outside services whatever the settings above say, unless this forbids it.
        "dbms.security.http_static_content_security_policy_header": (
            "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
            f"object-src 'none'; frame-ancestors 'none'; connect-src 'self' ws://{HOST}:{bolt}"
        ),
        # Unset, LOAD CSV could read the whole folder, and the password in it.
        "server.directories.import": "import",
        # The defaults keep gigabytes of logs beside a small database.
        "db.tx_log.rotation.retention_policy": "keep_none",
        "db.tx_log.rotation.size": "64MiB",
        "db.tx_log.preallocate": "false",
        "server.memory.pagecache.size": str(page_cache),
    }
    if calendar_version:
        conf |= {"dbms.fleet_manager.enabled": "false", "server.fleet_discovery.enabled": "false"}
        # The server's own default is Cypher 5, but the neo4j.conf that it is shipped with says this.
        conf["db.query.default_language"] = "CYPHER_25"
    return conf
