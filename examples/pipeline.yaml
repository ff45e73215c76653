# Server errors by day and section of the site, and people's sessions, in Beam YAML.
#   python -m apache_beam.yaml.main --yaml_pipeline_file examples/pipeline.yaml \
#       --jinja_variables '{"logs": "sample/access.log", "output": "out"}'
providers:
  - type: python
    config: {}
    transforms:
      ReadLogs: beamlogs.transforms.yaml_provider.ReadLogs
      AddColumns: beamlogs.transforms.yaml_provider.AddColumns
      SelectRecords: beamlogs.transforms.yaml_provider.SelectRecords
      ToRows: beamlogs.transforms.yaml_provider.ToRows
      Histogram: beamlogs.transforms.yaml_provider.Histogram
      Sessionize: beamlogs.transforms.yaml_provider.Sessionize
      WriteTables: beamlogs.transforms.yaml_provider.WriteTables

options:
  # Beam's DirectRunner would first try to download Prism.
  runner: apache_beam.runners.portability.fn_api_runner.FnApiRunner

pipeline:
  transforms:
    - type: chain
      name: People
      transforms:
        - type: ReadLogs
          config: {paths: "{{ logs }}"}
        - type: SelectRecords
          config: {bots: exclude}
        - type: AddColumns
          config:
            columns: {section: "split_part(path, '/', 2)"}

    - type: chain
      name: Errors
      input: People
      transforms:
        # Beam YAML's own steps take rows.
        - type: ToRows
        - type: Filter
          config: {language: python, keep: "(status or 0) >= 500"}
        - type: Histogram
          config: {interval: 1d, by: [section]}

    - type: Sessionize
      input: People
      config: {gap: 30m}

    - type: WriteTables
      input: {errors: Errors, sessions: Sessionize}
      config: {directory: "{{ output }}"}
