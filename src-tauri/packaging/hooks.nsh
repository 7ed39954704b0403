!macro NSIS_HOOK_PREINSTALL
  ; The installer's usual folder is the one that holds the owner's data.
  ${If} $INSTDIR == "$LOCALAPPDATA\Deskgate"
    StrCpy $INSTDIR "$LOCALAPPDATA\Programs\Deskgate"
    SetOutPath $INSTDIR
  ${EndIf}
  nsExec::Exec '"$INSTDIR\deskgate.exe" stop'
!macroend

!macro NSIS_HOOK_PREUNINSTALL
  nsExec::Exec '"$INSTDIR\deskgate.exe" stop'
!macroend
