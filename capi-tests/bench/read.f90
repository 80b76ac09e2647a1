! The cost of PAPIF_read on a set of the events that the arguments name. Builds against any PAPI.
module reading
  use, intrinsic :: iso_c_binding
  implicit none
  include 'f90papi.h'
  integer :: set = PAPI_NULL, check
  integer(c_long_long) :: values(8)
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
end module

program read_cost
  use reading
  implicit none
  character(64) :: name
  integer :: i

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  call PAPIF_create_eventset(set, check)
  do i = 1, command_argument_count()
    call get_command_argument(i, name)
    call PAPIF_add_named_event(set, name, check)
    if (check /= PAPI_OK) error stop 'PAPIF_add_named_event failed'
  end do
  call PAPIF_start(set, check)
  if (check /= PAPI_OK) error stop 'PAPIF_start failed'
  print '(f20.3)', repeated(c_funloc(read_once))
end program
