"""The package's metadata. It stands here because Beam's --setup_file reads this file."""

from setuptools import find_packages, setup

setup(
    name="beamlogs",
    version="0.1.0",
    description="Server-log analytics as Apache Beam pipelines",
    python_requires=">=3.11",
    packages=find_packages(include=["beamlogs*", "transforms*", "pipelines*"]),
    package_data={"": ["py.typed", "built_in/*.yaml", "assets/*"]},
    install_requires=[
        "aiohttp>=3.10",
        "apache-beam[gcp]>=2.78",
        # Polars pickles a Python function inside an expression with it.
        "cloudpickle>=3",
        "crawler-user-agents>=1.60",
        "crawlerdetect>=0.4",
        # Its reader, maxminddb, opens the .mmdb files.
        "geoip2>=5",
        "numpy>=2",
        "plotly>=6",
        "polars>=2.2,<3",
        "pyarrow>=21",
        "pygal_maps_world>=1.0.2",
        "PyYAML>=6",
        "requests>=2.32",
        "rich>=13",
        "rstr>=3.2",
        "sqlglot>=30,<31",
        "tzdata",
        "ua-parser[regex]>=1.0",
        "xopen>=2.1",
        "yarl>=1.9",
    ],
    extras_require={
        "aws": ["apache-beam[aws]>=2.78"],
        "kafka": ["confluent-kafka>=2.6"],
        "spark": ["pyspark==3.5.10"],
        "dev": [
            "build",
            "confluent-kafka",
            "duckdb",
            "hypothesis",
            "moto[s3,server]",
            "mypy",
            "networkx",
            "playwright",
            "pytest",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={"console_scripts": ["beamlogs = beamlogs.__main__:main"]},
)
