"""The parts of import_artifacts.py. They run on any Python that dbt does, which can be 3.9."""
