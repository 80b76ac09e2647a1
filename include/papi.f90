! PAPI's constants and routines, and Papirus's extensions, with interfaces that the compiler checks.
! Compile this file with your own compiler, and `use papi`. It holds no code.
!
! `check` receives what the C call of the same name returns: PAPI_OK, or a negative code.
module papi
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int, c_long_long
  implicit none

  include 'f90papi.h'

  ! The argument lists that several routines share.
  abstract interface
    integer(c_int) function thread_number()
      import
    end function
    subroutine only_check(check)
      import
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine only_number(number)
      import
      integer(c_int), intent(out) :: number
    end subroutine
    subroutine only_time(time)
      import
      integer(c_long_long), intent(out) :: time
    end subroutine
    subroutine on_set(set, check)
      import
      integer(c_int), intent(in) :: set
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_handle(set, check)
      import
      integer(c_int), intent(inout) :: set
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_value(value, check)
      import
      integer(c_int), intent(in) :: value
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_name(name, check)
      import
      character(*), intent(in) :: name
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_set_and_value(set, value, check)
      import
      integer(c_int), intent(in) :: set, value
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_set_and_name(set, name, check)
      import
      integer(c_int), intent(in) :: set
      character(*), intent(in) :: name
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_set_and_events(set, events, number, check)
      import
      integer(c_int), intent(in) :: set, events(*), number
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_set_and_counts(set, values, check)
      import
      integer(c_int), intent(in) :: set
      integer(c_long_long), intent(inout) :: values(*)
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_component(value, component, check)
      import
      integer(c_int), intent(in) :: value, component
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_setting(set, value, mode, check)
      import
      integer(c_int), intent(in) :: set, mode
      integer(c_int), intent(inout) :: value
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine on_counters(values, number, check)
      import
      integer(c_long_long), intent(inout) :: values(*)
      integer(c_int), intent(in) :: number
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine rate(real_time, cpu_time, total, per_unit, check)
      import
      real(c_float), intent(inout) :: real_time, cpu_time, per_unit
      integer(c_long_long), intent(inout) :: total
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine rate_of_event(event, real_time, cpu_time, total, per_unit, check)
      import
      integer(c_int), intent(in) :: event
      real(c_float), intent(inout) :: real_time, cpu_time, per_unit
      integer(c_long_long), intent(inout) :: total
      integer(c_int), intent(out) :: check
    end subroutine
  end interface

  private :: c_double, c_float, c_int, c_long_long, thread_number, only_check, only_number, &
      only_time, on_set, on_handle, on_value, on_name, on_set_and_value, on_set_and_name, &
      on_set_and_events, on_set_and_counts, on_component, on_setting, on_counters, rate, &
      rate_of_event

  procedure(only_check) :: PAPIF_multiplex_init, PAPIF_register_thread, PAPIF_unregister_thread, &
      PAPIF_unregster_thread, PAPIF_rate_stop, PAPIF_hl_stop, papirusf_hl_save, papirusf_hl_finish
  procedure(only_number) :: PAPIF_is_initialized, PAPIF_get_clockrate, PAPIF_num_hwctrs, &
      PAPIF_num_counters
  procedure(only_time) :: PAPIF_get_real_cyc, PAPIF_get_real_nsec, PAPIF_get_real_usec, &
      PAPIF_get_virt_cyc, PAPIF_get_virt_usec
  procedure(on_set) :: PAPIF_start, PAPIF_reset, PAPIF_cleanup_eventset, PAPIF_get_multiplex, &
      PAPIF_set_multiplex, papirusf_add_topdown
  procedure(on_handle) :: PAPIF_create_eventset, PAPIF_destroy_eventset
  procedure(on_value) :: PAPIF_set_debug, PAPIF_set_domain, PAPIF_set_granularity, &
      PAPIF_set_inherit, PAPIF_lock, PAPIF_unlock, PAPIF_query_event
  procedure(on_name) :: PAPIF_query_named_event, PAPIF_hl_region_begin, PAPIF_hl_read, &
      PAPIF_hl_region_end, papirusf_hl_reset
  procedure(on_set_and_value) :: PAPIF_add_event, PAPIF_remove_event, &
      PAPIF_assign_eventset_component, PAPIF_set_event_domain, papirusf_set_multiplex, &
      papirusf_set_inherit, papirusf_set_direct_read, papirusf_set_whole_process
  procedure(on_set_and_name) :: PAPIF_add_named_event, PAPIF_remove_named_event
  procedure(on_set_and_events) :: PAPIF_add_events, PAPIF_remove_events
  procedure(on_set_and_counts) :: PAPIF_read, PAPIF_accum, PAPIF_write, PAPIF_stop
  procedure(on_component) :: PAPIF_set_cmp_domain, PAPIF_set_cmp_granularity
  procedure(on_setting) :: PAPIF_get_domain, PAPIF_get_granularity
  procedure(on_counters) :: PAPIF_read_counters, PAPIF_accum_counters, PAPIF_stop_counters
  procedure(rate) :: PAPIF_ipc, PAPIF_flips, PAPIF_flops
  procedure(rate_of_event) :: PAPIF_flips_rate, PAPIF_flops_rate

  interface
    subroutine PAPIF_library_init(version)
      import
      integer(c_int), intent(inout) :: version
    end subroutine
    subroutine PAPIF_shutdown()
    end subroutine
    subroutine PAPIF_perror(prefix)
      character(*), intent(in) :: prefix
    end subroutine
    subroutine papirusf_last_error(text)
      character(*), intent(inout) :: text
    end subroutine
    subroutine papirusf_hl_total(name, column, total, check)
      import
      character(*), intent(in) :: name, column
      real(c_double), intent(out) :: total
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine papirusf_hl_totals(json, check)
      import
      character(*), intent(out) :: json
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine papirusf_get_coverage(set, coverage, check)
      import
      integer(c_int), intent(in) :: set
      real(c_double), intent(inout) :: coverage(*)
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine papirusf_event_accuracy(event, accuracy)
      import
      integer(c_int), intent(in) :: event
      integer(c_int), intent(out) :: accuracy
    end subroutine
    subroutine papirusf_read_topdown(set, percent, coverage, check)
      import
      integer(c_int), intent(in) :: set
      real(c_double), intent(inout) :: percent(PAPIRUS_SHARES), coverage(PAPIRUS_SHARES)
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine papirusf_create_set(names, flags, set, check)
      import
      character(*), intent(in) :: names
      integer(c_int), intent(in) :: flags
      integer(c_int), intent(inout) :: set
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine papirusf_describe_value(set, position, name, unit, accuracy)
      import
      integer(c_int), intent(in) :: set, position
      character(*), intent(inout) :: name, unit
      integer(c_int), intent(out) :: accuracy
    end subroutine
    subroutine papirusf_read_values(set, values, coverage, check)
      import
      integer(c_int), intent(in) :: set
      real(c_double), intent(inout) :: values(*), coverage(*)
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_thread_init(id_function, check)
      import
      procedure(thread_number) :: id_function
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_thread_id(id)
      import
      integer(c_long_long), intent(out) :: id
    end subroutine
    subroutine PAPIF_num_events(set, number)
      import
      integer(c_int), intent(in) :: set
      integer(c_int), intent(out) :: number
    end subroutine
    subroutine PAPIF_num_cmp_hwctrs(component, number)
      import
      integer(c_int), intent(in) :: component
      integer(c_int), intent(out) :: number
    end subroutine
    subroutine PAPIF_list_events(set, events, number, check)
      import
      integer(c_int), intent(in) :: set
      integer(c_int), intent(inout) :: events(*), number
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_state(set, state, check)
      import
      integer(c_int), intent(in) :: set
      integer(c_int), intent(inout) :: state
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_read_ts(set, values, cycles, check)
      import
      integer(c_int), intent(in) :: set
      integer(c_long_long), intent(inout) :: values(*), cycles
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_enum_event(event, modifier, check)
      import
      integer(c_int), intent(inout) :: event
      integer(c_int), intent(in) :: modifier
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_event_name_to_code(name, event, check)
      import
      character(*), intent(in) :: name
      integer(c_int), intent(inout) :: event
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_event_code_to_name(event, name, check)
      import
      integer(c_int), intent(in) :: event
      character(*), intent(inout) :: name
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_event_info(event, symbol, long_description, short_description, terms, note, &
        unused, check)
      import
      integer(c_int), intent(in) :: event, unused
      character(*), intent(inout) :: symbol, long_description, short_description, note
      integer(c_int), intent(inout) :: terms
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_preload(variable, check)
      import
      character(*), intent(inout) :: variable
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_dmem_info(memory, check)
      import
      integer(c_long_long), intent(inout) :: memory(PAPIF_DMEM_MAXVAL)
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_exe_info(path, name, text_start, text_end, data_start, data_end, bss_start, &
        bss_end, check)
      import
      character(*), intent(inout) :: path, name
      integer(c_long_long), intent(inout) :: text_start, text_end, data_start, data_end, bss_start, &
          bss_end
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_hardware_info(cpus_per_node, nodes, cpus, vendor, vendor_name, model, &
        model_name, revision, mhz)
      import
      integer(c_int), intent(out) :: cpus_per_node, nodes, cpus, vendor, model
      character(*), intent(inout) :: vendor_name, model_name
      real(c_float), intent(out) :: revision, mhz
    end subroutine
    subroutine PAPIF_enum_dev_type(modifier, device_type, check)
      import
      integer(c_int), intent(in) :: modifier
      integer(c_int), intent(inout) :: device_type
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_dev_type_attr(device_type, attribute, number, text, check)
      import
      integer(c_int), intent(in) :: device_type, attribute
      integer(c_int), intent(inout) :: number
      character(*), intent(inout) :: text
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_get_dev_attr(device_type, id, attribute, number, text, check)
      import
      integer(c_int), intent(in) :: device_type, id, attribute
      integer(c_int), intent(inout) :: number
      character(*), intent(inout) :: text
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_epc(event, real_time, cpu_time, reference_cycles, core_cycles, total, &
        per_cycle, check)
      import
      integer(c_int), intent(in) :: event
      real(c_float), intent(inout) :: real_time, cpu_time, per_cycle
      integer(c_long_long), intent(inout) :: reference_cycles, core_cycles, total
      integer(c_int), intent(out) :: check
    end subroutine
    subroutine PAPIF_start_counters(events, number, check)
      import
      integer(c_int), intent(in) :: events(*), number
      integer(c_int), intent(out) :: check
    end subroutine
  end interface
end module
