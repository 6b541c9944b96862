# One image for every setle service. The command decides which.
FROM python:3.11.13-slim-bookworm

RUN pip install --no-cache-dir uv==0.14.0
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1

# Dependencies get a layer of their own, so that a change to the code rebuilds in seconds.
# `cpu` leaves out gigabytes of CUDA libraries. Empty takes PyTorch's default build, which has them.
ARG TORCH_BACKEND=cpu
WORKDIR /source
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraints constraints.txt --requirements pyproject.toml \
    ${TORCH_BACKEND:+--torch-backend $TORCH_BACKEND}
COPY . .
RUN uv pip install --no-deps .

# The same id as Neo4j's user, so that secret files can stay private to their owner.
# A new volume takes its owner from the folder that it is mounted on.
RUN groupadd --gid 7474 setle && useradd --uid 7474 --gid setle --create-home setle \
    && install --directory --owner setle --group setle /secrets/api /secrets/worker /secrets/neo4j
USER 7474:7474
WORKDIR /home/setle
ENV PYTHONUNBUFFERED=1
CMD ["setle", "--help"]
