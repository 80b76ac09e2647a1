! Knows only LIKWID. The first of its three calls is a warm-up.
program markers
  use likwid
  implicit none
  character(20) :: tag = 'step'
  integer :: room = 4, calls, i
  double precision :: events(4), seconds

  call likwid_markerInit()
  call likwid_markerThreadInit()
  call likwid_markerRegisterRegion(tag)
  do i = 1, 3
    call likwid_markerStartRegion(tag)
    call likwid_markerStopRegion('step')
    if (i == 1) call likwid_markerResetRegion(tag)
    call likwid_markerNextGroup()
  end do
  call likwid_markerGetRegion(tag, room, events, seconds, calls)
  if (room /= 1 .or. calls /= 2 .or. events(1) <= 0 .or. seconds <= 0) error stop 'wrong totals'
  call likwid_markerClose()
end program
