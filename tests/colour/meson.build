test(
  'colour',
  executable('test-colour', 'conversions.c', 'formulas.c', 'main.c', dependencies: conformance_dep),
  workdir: meson.project_source_root(),
  timeout: 300,
)
