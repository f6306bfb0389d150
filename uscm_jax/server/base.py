"""What the studio and the study share: pages, and errors as one line."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from data_pipeline.io.errors import InputError

MOST_BYTES, MOST_PHOTO_BYTES = 2**16, 2**24  # of a request's body


def with_pages_and_errors(app: FastAPI) -> FastAPI:
    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        parts = {"where": error.where, "problem": error.problem, "remedy": error.remedy}
        return JSONResponse({"detail": str(error)} | parts, 422)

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

    app.frontend("/", directory=Path(__file__).with_name("static"), fallback=None)
    return app
