alias_target('product', fkc, fk_plugin, handoff_library, python_module)

is_searched = get_option('prefix') in ['/usr', '/usr/local']
if is_searched
  meson.add_install_script(
    find_program('sh'),
    '-c',
    '[ -n "$DESTDIR" ] || [ "$(id -u)" != 0 ] || PATH=$PATH:/sbin ldconfig || true',
  )
endif

paths = {}
if libdir / 'gstreamer-1.0' != gst_dep.get_variable(pkgconfig: 'pluginsdir')
  paths += {'GST_PLUGIN_PATH': libdir / 'gstreamer-1.0'}
endif
if not is_searched
  paths += {
    'PATH': get_option('prefix') / get_option('bindir'),
    'PKG_CONFIG_PATH': libdir / 'pkgconfig',
    'LD_LIBRARY_PATH': libdir,
    'PYTHONPATH': site_dir,
  }
endif
foreach name, folder : paths
  summary(name, folder, section: 'After installing, add to these variables')
endforeach
