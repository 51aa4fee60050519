fk_sources += files('chains.c', 'composer.c', 'seat.c', 'visible.c')
