"""The web app: its pages, its plain HTTP routes, and how it is launched."""

import os
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import gradio as gr
from fastapi import APIRouter, FastAPI, Response
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from pfe_demo.common.devices import limit_torch_threads
from pfe_demo.errors import PfeError
from pfe_demo.generators.base import Generator
from pfe_demo.looks import Looks
from pfe_demo.settings import Settings
from pfe_demo.web.api import explain, photos, pictures, receipts
from pfe_demo.web.api import looks as looks_api
from pfe_demo.web.errors import EXCEPTION_HANDLERS
from pfe_demo.web.forms import owner, rater
from pfe_demo.web.fragments import cases_page, looks_pages, what_if_page
from pfe_demo.web.gradio import pair_page, results
from pfe_demo.web.interpreter import freeze_loaded_objects, shorten_switch_interval
from pfe_demo.web.markup import render_template
from pfe_demo.web.memory import limit_malloc_arenas
from pfe_demo.web.rate_limit import RateLimitMiddleware
from pfe_demo.web.services import Services
from pfe_demo.web.theme import THEME

STATIC_DIRECTORY = Path(__file__).parent / "static"
MAIN_PAGE = "Stylist"
MAX_QUEUE_SIZE = 200
MAX_SESSIONS = 2000
MAX_REQUEST_BYTES = 50 * 2**20
UPLOAD_CLEANUP_SECONDS = (600, 3600)  # (cleanup interval, maximum age of an upload)


class Page(NamedTuple):
    name: str
    path: str
    build: Callable[[Services], None]


# The pages that follow the main one, in the navigation bar's order.
PAGES: list[Page] = [
    Page("What if", "what-if", what_if_page.build_page),
    Page("Complete the look", "look", looks_pages.build_look_page),
    Page("Outfit", "outfit", looks_pages.build_outfit_page),
    Page("My wardrobe", "wardrobe", looks_pages.build_wardrobe_page),
    Page("Catalogue", "catalogue", looks_pages.build_catalogue_page),
    Page("Cases", "cases", cases_page.build_page),
    Page("Results", "results", results.build_page),
]
ROUTERS = [
    explain.router,
    photos.router,
    pictures.router,
    receipts.router,
    looks_api.router,
    cases_page.router,
    what_if_page.router,
    looks_pages.router,
    rater.router,
    owner.router,
]


def build_app(services: Services) -> gr.Blocks:
    with gr.Blocks(title="PFE Stylist", analytics_enabled=False, delete_cache=UPLOAD_CLEANUP_SECONDS) as app:
        gr.Navbar(main_page_name=MAIN_PAGE)
        pair_page.build_page(services)
    for page in PAGES:
        with app.route(page.name, page.path):
            gr.Navbar(main_page_name=MAIN_PAGE)
            page.build(services)
    app.space_id = None  # otherwise a Space's page loads a badge from the Hub
    return app.queue(max_size=MAX_QUEUE_SIZE)


def launch_server(
    settings: Settings, host: str | None = None, port: int | None = None, generators: Sequence[Generator] = ()
) -> None:
    """Serve until interrupted. The models load in the background, once the page is up."""
    limit_malloc_arenas()
    shorten_switch_interval()
    services = Services.from_settings(settings)
    for generator in generators:
        services.stylist.add_generator(generator)

    @asynccontextmanager
    async def attach_services(server_app: FastAPI) -> AsyncIterator[None]:  # Gradio constructs `server_app`
        server_app.state.services = services
        yield

    routes = APIRouter()
    # Gradio's startup check times out after 3 s, and its own handler's first response can take longer.
    routes.add_api_route("/", lambda: Response(), methods=["HEAD"], include_in_schema=False)
    for router in ROUTERS:
        routes.include_router(router)
    app = build_app(services)
    os.environ.pop("SYSTEM", None)  # on a Space, Gradio would open a port that rewrites and reloads the code
    _, server_url, _ = app.launch(
        server_name=host,
        server_port=port,
        theme=THEME,
        head=render_template("head.html"),
        css_paths=sorted(STATIC_DIRECTORY.glob("*.css")),
        app_kwargs={
            "routes": routes.routes,
            "exception_handlers": EXCEPTION_HANDLERS,
            "lifespan": attach_services,
            "middleware": [
                Middleware(RateLimitMiddleware),
                Middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES),
            ],
        },
        state_session_capacity=MAX_SESSIONS,
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=False,
        quiet=True,
        prevent_thread_lock=True,
    )
    print(f"The stylist is at {server_url}", flush=True)
    if services.owner.generated:
        print(f"The owner's secret for {server_url}owner is {services.owner.value}", flush=True)
    threading.Thread(target=_warm_up_models, args=[services], name="warm-up", daemon=True).start()
    if settings.catalogue:
        threading.Thread(
            target=_index_catalogue, args=[services.catalogue_repository.default_looks], name="index", daemon=True
        ).start()
    app.block_thread()


def _warm_up_models(services: Services) -> None:
    # Stage I's heads and HSS are too small to gain from threads, whose spinning slows down concurrent decoding.
    limit_torch_threads(1)
    services.stylist.warm_up()
    freeze_loaded_objects()


def _index_catalogue(looks: Looks) -> None:
    try:
        print(looks.catalogue.report, flush=True)
        looks.get_index()
    except PfeError as error:
        print(f"The catalogue cannot be used: {error}", flush=True)
