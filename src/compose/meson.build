fk_sources += files('chains.c', 'composer.c', 'visible.c')
