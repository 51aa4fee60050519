test(
  'colour',
  executable('test-colour', 'formulas.c', 'main.c', dependencies: conformance_dep),
  workdir: meson.project_source_root(),
  timeout: 300,
)
