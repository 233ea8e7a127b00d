"""`driftline serve`"""

import logging
import os

from driftline.cli import options

log = logging.getLogger(__name__)


def command(
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    host: options.Host = options.DEFAULT_HOST,
    port: options.Port = options.DEFAULT_PORT,
) -> None:
    """Run the service: traces in from Kafka and HTTP, metrics out."""
    from driftline import logs
    from driftline.app import App
    from driftline.config import load_config
    from driftline.web import server
    from driftline.web.access import Access

    settings = load_config(config)
    Access(os.environ).check_bind(host)
    logs.configure(structured=True, level=logging.INFO)
    with App(settings, data_dir) as app, server.listen(host, port) as listener:
        app.start()
        app.store.announce(server.local_url(listener))
        log.info("serving on %s", server.local_url(listener))
        server.serve(app.api, listener)
