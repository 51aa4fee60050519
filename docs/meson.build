list_ops = executable('list-ops', 'list-ops.c', dependencies: fkfuse_internal_dep)

test(
  'docs-ops-are-up-to-date',
  find_program('sh'),
  args: ['-c', '"$0" | diff docs/ops.md - || { echo "Run docs/generate."; exit 1; }', list_ops.full_path()],
  depends: list_ops,
  workdir: meson.project_source_root(),
)
