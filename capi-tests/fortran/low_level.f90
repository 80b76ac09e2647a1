! Calls each routine of the low-level interface, on the model of Sapphire Rapids.
program low_level
  use support
  implicit none

  call library()
  call events()
  call counting()
  call topdown()
  call named_sets()
  call options()
  call machine()
  call devices()
  call PAPIF_shutdown()
  call PAPIF_is_initialized(check)
  call expect(check == PAPI_NOT_INITED, 'shutdown')

contains

  subroutine library()
    integer(c_long_long) :: id

    check = PAPI_VER_CURRENT
    call PAPIF_library_init(check)
    call expect(check == PAPI_VER_CURRENT, 'library_init')
    call PAPIF_is_initialized(check)
    call expect(check == PAPI_LOW_LEVEL_INITED, 'is_initialized')
    call PAPIF_set_debug(99, check)
    call expect(check == PAPI_EINVAL, 'set_debug(99)')
    call PAPIF_set_debug(PAPI_QUIET, check); call ok('set_debug')

    call PAPIF_thread_init(thread_seven, check); call ok('thread_init')
    call PAPIF_thread_id(id)
    call expect(id == 7, 'thread_id')
    call PAPIF_register_thread(check); call ok('register_thread')
    call PAPIF_unregister_thread(check); call ok('unregister_thread')
    call PAPIF_register_thread(check); call ok('register_thread again')
    call PAPIF_unregster_thread(check); call ok('unregster_thread')

    call PAPIF_lock(PAPI_USR2_LOCK, check); call ok('lock')
    call PAPIF_lock(PAPI_USR2_LOCK, check)
    call expect(check == PAPI_EINVAL, 'locking twice')
    call PAPIF_unlock(PAPI_USR2_LOCK, check); call ok('unlock')
    call PAPIF_lock(PAPI_USR2_LOCK, check); call ok('lock after unlock')
  end subroutine

  subroutine events()
    character(300) :: name, long, short, note
    character(8) :: two(2)
    integer :: code, terms

    name = 'PAPI_TOT_INS'
    call PAPIF_event_name_to_code(name, code, check)
    call expect(check == PAPI_OK .and. code == PAPI_TOT_INS, 'event_name_to_code')
    name = repeat('x', 300)
    call PAPIF_event_code_to_name(PAPI_L1_DCM, name, check)
    call expect(check == PAPI_OK .and. name == 'PAPI_L1_DCM', 'event_code_to_name')
    two = 'intact'
    call PAPIF_event_code_to_name(PAPI_L1_DCM, two(1), check)
    call expect(two(1) == 'PAPI_L1_' .and. two(2) == 'intact', 'a short variable')

    call PAPIF_query_event(PAPI_TOT_CYC, check); call ok('query_event')
    name = 'PAPI_TOT_CYCLE'
    call PAPIF_query_named_event(name(1:12), check); call ok('query_named_event')
    call PAPIF_query_named_event('PAPI_TOT_CYC' // c_null_char // 'junk', check); call ok('a C string')
    call PAPIF_query_named_event('PAPI_TOT_CYC' // repeat(' ', 200) // 'x', check)
    call expect(check < 0, 'a long name, which must not be cut')
    call PAPIF_query_named_event('NO_SUCH', check)
    call expect(check == PAPI_ENOEVNT, 'an unknown name')
    call papirusf_last_error(long)
    call expect(index(long, 'NO_SUCH') > 0 .and. index(long, c_null_char) == 0, 'last_error')
    call PAPIF_perror('from Fortran   ')

    code = PAPI_L1_DCM
    call PAPIF_enum_event(code, PAPI_ENUM_EVENTS, check)
    call expect(check == PAPI_OK .and. code == PAPI_L1_ICM, 'enum_event')
    call papirusf_event_accuracy(PAPI_TOT_INS, check)
    call expect(check == PAPIRUS_EXACT, 'event_accuracy')
    note = c_null_char
    call PAPIF_get_event_info(PAPI_BR_INS, name, long, short, terms, note, 0, check)
    call expect(check == PAPI_OK .and. name == 'PAPI_BR_INS' .and. terms == 1, 'get_event_info')
    call expect(index(long, 'ranch') > 0 .and. short /= '' .and. index(note, c_null_char) == 0, 'its texts')
  end subroutine

  subroutine counting()
    integer :: set, number, state, codes(4), round
    integer(c_long_long) :: values(3), before, stamp, after
    real(c_double) :: coverage(3)

    set = PAPI_NULL
    call PAPIF_create_eventset(set, check); call ok('create_eventset')
    call PAPIF_assign_eventset_component(set, 0, check); call ok('assign_eventset_component')
    call PAPIF_add_event(set, PAPI_TOT_INS, check); call ok('add_event')
    call PAPIF_add_events(set, [PAPI_TOT_CYC, PAPI_BR_INS], 2, check); call ok('add_events')
    call PAPIF_num_events(set, number)
    call expect(number == 3, 'num_events')
    number = size(codes)
    call PAPIF_list_events(set, codes, number, check)
    call expect(number == 3 .and. all(codes(1:3) == [PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_BR_INS]), 'list_events')

    call PAPIF_start(set, check); call ok('start')
    call papirusf_set_direct_read(set, 1, check)
    call expect(check == PAPI_EISRUN, 'set_direct_read while running')
    call PAPIF_write(set, values, check)
    call expect(check == PAPI_ENOSUPP, 'write while running')
    call PAPIF_state(set, state, check)
    call expect(state == PAPI_RUNNING, 'state')
    call compute()
    call PAPIF_read(set, values, check)
    call expect(all(values == [1000000, 2000000, 5000]), 'read')
    call PAPIF_accum(set, values, check)
    call expect(all(values == [2000000, 4000000, 10000]), 'accum')
    call compute()
    call PAPIF_reset(set, check); call ok('reset')
    call compute()
    call PAPIF_get_real_cyc(before)
    call PAPIF_read_ts(set, values, stamp, check)
    call PAPIF_get_real_cyc(after)
    call expect(values(1) == 1000000 .and. before <= stamp .and. stamp <= after, 'read_ts')
    call PAPIF_stop(set, values, check)
    call expect(check == PAPI_OK .and. values(3) == 5000, 'stop')
    coverage = -1
    call papirusf_get_coverage(set, coverage, check)
    call expect(all(abs(coverage - 1) < 1e-9), 'get_coverage')
    call PAPIF_write(set, values, check); call ok('write')
    call papirusf_set_direct_read(set, 0, check); call ok('set_direct_read')

    call PAPIF_add_named_event(set, 'perf::PAGE-FAULTS  ', check); call ok('add_named_event')
    call PAPIF_remove_event(set, PAPI_TOT_CYC, check); call ok('remove_event')
    call PAPIF_remove_events(set, [PAPI_TOT_INS], 1, check); call ok('remove_events')
    call PAPIF_remove_named_event(set, 'PAPI_BR_INS', check); call ok('remove_named_event')
    do round = 1, 2
      call PAPIF_start(set, check)
      call touch(100)
      call PAPIF_stop(set, values, check)
    end do
    call expect(values(1) == 100, 'the page faults that remain')

    call PAPIF_cleanup_eventset(set, check); call ok('cleanup_eventset')
    call PAPIF_destroy_eventset(set, check)
    call expect(check == PAPI_OK .and. set == PAPI_NULL, 'destroy_eventset')
  end subroutine

  subroutine topdown()
    integer :: set
    real(c_double), dimension(0:PAPIRUS_SHARES - 1) :: percent, coverage

    set = PAPI_NULL
    call PAPIF_create_eventset(set, check)
    call papirusf_add_topdown(set, check); call ok('add_topdown')
    call PAPIF_start(set, check)
    call compute()
    call papirusf_read_topdown(set, percent, coverage, check); call ok('read_topdown')
    call expect(abs(percent(PAPIRUS_RETIRING) - 40) < 1 .and. abs(percent(PAPIRUS_CORE_BOUND) - 10) < 1, 'shares')
    call expect(all(coverage > 0.99), 'their coverage')
  end subroutine

  subroutine named_sets()
    integer :: set
    real(c_double) :: values(2), coverage(2)
    integer(c_long_long) :: bits(2)
    character(20) :: name, unit

    call papirusf_create_set('task-clock, branch_share', PAPIRUS_MULTIPLEX, set, check); call ok('create_set')
    call papirusf_describe_value(set, 0, name, unit, check)
    call expect(check == PAPIRUS_EXACT .and. name == 'task-clock' .and. unit == 'ns', 'describe_value')
    call PAPIF_start(set, check)
    call compute()
    call papirusf_read_values(set, values, coverage, check); call ok('read_values')
    call expect(values(2) > 0 .and. values(2) < 100 .and. all(coverage > 0), 'a metric beside an event')
    call PAPIF_stop(set, bits, check); call ok('its stop')
  end subroutine

  subroutine options()
    integer :: set, value
    character(20) :: variable

    set = PAPI_NULL
    call PAPIF_create_eventset(set, check)
    call PAPIF_assign_eventset_component(set, 0, check)

    call PAPIF_set_domain(PAPI_DOM_ALL, check); call ok('set_domain')
    call PAPIF_get_domain(set, value, PAPI_DEFDOM, check)
    call expect(iand(value, PAPI_DOM_KERNEL) /= 0, 'the default domain')
    call PAPIF_set_cmp_domain(PAPI_DOM_USER, 0, check); call ok('set_cmp_domain')
    call PAPIF_set_event_domain(set, PAPI_DOM_KERNEL, check); call ok('set_event_domain')
    call PAPIF_get_domain(set, value, PAPI_DEFDOM, check)
    call expect(value == PAPI_DOM_USER, 'the default domain again')
    call PAPIF_get_domain(set, value, PAPI_DOMAIN, check)
    call expect(value == PAPI_DOM_KERNEL, 'the domain of the set')
    call PAPIF_get_domain(set, value, PAPI_GRANUL, check)
    call expect(check == PAPI_EINVAL, 'a wrong mode')

    call PAPIF_set_granularity(PAPI_GRN_SYS, check); call ok('set_granularity')
    call PAPIF_get_granularity(set, value, PAPI_DEFGRN, check)
    call expect(value == PAPI_GRN_SYS, 'the default granularity')
    call PAPIF_get_granularity(set, value, PAPI_GRANUL, check)
    call expect(value == PAPI_GRN_THR, 'the granularity of the set')
    call PAPIF_set_cmp_granularity(PAPI_GRN_THR, 0, check); call ok('set_cmp_granularity')
    call PAPIF_get_granularity(set, value, PAPI_DEFGRN, check)
    call expect(value == PAPI_GRN_THR, 'the default granularity again')

    call PAPIF_multiplex_init(check); call ok('multiplex_init')
    call PAPIF_set_multiplex(set, check); call ok('set_multiplex')
    call PAPIF_get_multiplex(set, check)
    call expect(check > 0, 'get_multiplex')
    call papirusf_set_multiplex(set, 0, check); call ok('multiplexing off')
    call PAPIF_get_multiplex(set, check)
    call expect(check == 0, 'get_multiplex when off')

    call PAPIF_set_inherit(PAPI_INHERIT_ALL, check)
    call expect(check == PAPI_EINVAL, 'set_inherit without a set')
    call papirusf_set_inherit(set, PAPI_INHERIT_ALL, check); call ok('set_inherit')
    call PAPIF_set_event_domain(set, PAPI_DOM_USER, check)
    call PAPIF_add_named_event(set, 'perf::PAGE-FAULTS', check)
    call counts_a_child(set)
    call papirusf_set_inherit(set, PAPI_INHERIT_NONE, check); call ok('inheritance off')
    call papirusf_set_whole_process(set, 1, check); call ok('set_whole_process')
    call counts_a_child(set)

    call PAPIF_get_preload(variable, check)
    call expect(variable == 'LD_PRELOAD', 'get_preload')
  end subroutine

  subroutine counts_a_child(set)
    integer, intent(in) :: set
    integer(c_long_long) :: faults(1)

    call PAPIF_start(set, check); call ok('start with inheritance')
    call execute_command_line('for i in 1 2 3 4 5 6 7 8; do /bin/true; done')
    call PAPIF_stop(set, faults, check)
    call expect(faults(1) > 200, 'the faults of eight children')
  end subroutine

  subroutine machine()
    integer(c_long_long) :: usec, nsec, later, cycles, memory(PAPIF_DMEM_MAXVAL), bounds(6), here
    integer :: cpus_per_node, nodes, cpus, vendor, model, mhz, number
    character(200) :: path, name, argument
    real :: revision, real_mhz

    call PAPIF_get_real_usec(usec)
    call PAPIF_get_real_nsec(nsec)
    call PAPIF_get_real_usec(later)
    call expect(usec <= nsec / 1000 .and. nsec / 1000 <= later, 'real time')
    call PAPIF_get_clockrate(mhz)
    call PAPIF_get_virt_usec(usec)
    call PAPIF_get_virt_cyc(cycles)
    call PAPIF_get_virt_usec(later)
    call expect(usec > 0 .and. usec <= cycles / mhz .and. cycles / mhz <= later, 'virtual time')

    call PAPIF_num_hwctrs(number)
    call PAPIF_num_cmp_hwctrs(0, check)
    call expect(number >= 8 .and. check == number, 'num_hwctrs')

    call PAPIF_get_hardware_info(cpus_per_node, nodes, cpus, vendor, name, model, path, revision, real_mhz)
    call expect(nodes > 0 .and. cpus_per_node * nodes >= cpus .and. cpus >= cpus_per_node, 'the CPUs')
    call expect(vendor == PAPI_VENDOR_INTEL .and. name == 'GenuineIntel' .and. model == 143, 'the model')
    call expect(path /= '' .and. revision >= 0 .and. nint(real_mhz) == mhz, 'its name and rate')

    call PAPIF_get_exe_info(path, name, bounds(1), bounds(2), bounds(3), bounds(4), bounds(5), bounds(6), check)
    call get_command_argument(0, argument)
    call expect(check == PAPI_OK .and. path == argument .and. index(path, '/' // trim(name) // ' ') > 1, 'the path')
    here = transfer(c_funloc(compute), here)
    call expect(bounds(1) <= here .and. here < bounds(2) .and. all(bounds(:5) <= bounds(2:)), 'the segments')

    call PAPIF_get_dmem_info(memory, check)
    call expect(memory(PAPIF_DMEM_PAGESIZE) == 4096, 'the page size')
    call expect(memory(PAPIF_DMEM_VMSIZE) > memory(PAPIF_DMEM_RESIDENT), 'the memory')
  end subroutine

  subroutine devices()
    integer :: cpu, gpu, number
    character(60) :: texts(2)

    texts = 'intact'
    call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, cpu, check); call ok('enum_dev_type')
    call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, gpu, check); call ok('the next type')
    call PAPIF_get_dev_type_attr(gpu, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, number, texts(1), check)
    call expect(number == PAPI_DEV_TYPE_ID__CUDA, 'the id of a type')
    call PAPIF_get_dev_type_attr(cpu, PAPI_DEV_TYPE_ATTR__CHAR_NAME, number, texts(1), check)
    call expect(all(texts == ['GenuineIntel', 'intact      ']), 'the name of a type')
    call PAPIF_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CPU_UINT_MODEL, number, texts(1), check)
    call expect(number == 143, 'the model of a device')
    call PAPIF_get_dev_attr(cpu, 0, PAPI_DEV_ATTR__CPU_CHAR_NAME, number, texts(1), check)
    call expect(check == PAPI_OK .and. texts(1) /= 'GenuineIntel' .and. texts(2) == 'intact', 'its name')
  end subroutine

end program
