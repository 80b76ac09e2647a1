! The cost of the call that the first argument names, on a set of the events that the others name.
! Builds against any PAPI.
module calls
  use, intrinsic :: iso_c_binding
  implicit none
  include 'f90papi.h'
  integer :: set = PAPI_NULL, code, check
  integer(c_long_long) :: values(8)
  character(PAPI_MAX_STR_LEN) :: name
  interface
    real(c_double) function repeated(operation) bind(c)
      import
      type(c_funptr), value :: operation
    end function
  end interface
contains
  subroutine read_once() bind(c)
    call PAPIF_read(set, values, check)
    if (check /= PAPI_OK) error stop 'PAPIF_read failed'
  end subroutine

  subroutine accum_once() bind(c)
    call PAPIF_accum(set, values, check)
    if (check /= PAPI_OK) error stop 'PAPIF_accum failed'
  end subroutine

  subroutine start_stop_once() bind(c)
    call PAPIF_stop(set, values, check)
    call PAPIF_start(set, check)
    if (check /= PAPI_OK) error stop 'PAPIF_start failed'
  end subroutine

  subroutine name_to_code_once() bind(c)
    call PAPIF_event_name_to_code(name, code, check)
    if (check /= PAPI_OK) error stop 'PAPIF_event_name_to_code failed'
  end subroutine

  subroutine code_to_name_once() bind(c)
    call PAPIF_event_code_to_name(code, name, check)
    if (check /= PAPI_OK) error stop 'PAPIF_event_code_to_name failed'
  end subroutine

  subroutine real_usec_once() bind(c)
    call PAPIF_get_real_usec(values(1))
  end subroutine

  subroutine region_once() bind(c)
    call PAPIF_hl_region_begin('step', check)
    call PAPIF_hl_region_end('step', check)
    if (check /= PAPI_OK) error stop 'PAPIF_hl_region_end failed'
  end subroutine
end module

program call_cost
  use calls
  implicit none
  character(16) :: measure
  type(c_funptr) :: operation
  integer :: i

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  call PAPIF_create_eventset(set, check)
  do i = 2, command_argument_count()
    call get_command_argument(i, name)
    call name_to_code_once()
    call PAPIF_add_event(set, code, check)
    if (check /= PAPI_OK) error stop 'PAPIF_add_event failed'
  end do

  call get_command_argument(1, measure)
  select case (measure)
  case ('read'); operation = c_funloc(read_once)
  case ('accum'); operation = c_funloc(accum_once)
  case ('start_stop'); operation = c_funloc(start_stop_once)
  case ('name_to_code'); operation = c_funloc(name_to_code_once)
  case ('code_to_name'); operation = c_funloc(code_to_name_once)
  case ('real_usec'); operation = c_funloc(real_usec_once)
  case ('region'); operation = c_funloc(region_once)
  case default; error stop 'no measure has this name'
  end select
  if (measure /= 'region') call PAPIF_start(set, check)
  if (check /= PAPI_OK) error stop 'PAPIF_start failed'
  print '(f20.3)', repeated(operation)
end program
