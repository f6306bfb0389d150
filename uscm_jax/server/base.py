"""What the studio and the study share: pages, and errors as one line."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from data_pipeline.io.errors import InputError


def finished(app: FastAPI) -> FastAPI:
    """Comes after the routes, since the pages take every other address."""

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error).replace(", or raise --max-items", "")}, 422)

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5])
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    @app.exception_handler(OSError)
    def bad_disk(_: Request, error: OSError) -> Response:
        return JSONResponse(
            {"detail": f"the server cannot use its files ({error.strerror}), so nothing was saved"},
            507,
        )

    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    return app
