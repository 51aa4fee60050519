fk_sources += files('bytecode.c', 'interpreter.c', 'registers.c', 'thread-code.c')

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
endif

foreach name, flags : instruction_sets
  fk_helpers += static_library(
    'fkfuse-execute-' + name,
    'execute.c',
    'scan.c',
    # Neither of the last two flags changes a result, and the loops are vectorised only with both.
    c_args: [
      flags,
      ['-DFK_EXECUTE=fk_execute_' + name, '-DFK_SCAN=fk_scan_' + name],
      ['-fno-math-errno', '-fno-trapping-math'],
    ],
    override_options: ['optimization=3'],
    implicit_include_directories: false,
    include_directories: fk_includes,
    dependencies: fk_deps,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
