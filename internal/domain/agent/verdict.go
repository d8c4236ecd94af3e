package agent

// clue gives a value to the agents that show any of some signs.
type clue struct {
	signs signs
	value Class
}

// Agents name the systems and browsers that they imitate too, so the more specific clue comes first.
var (
	systemClues = []clue{
		{saysWindowsPhone, windows}, {saysAndroid, android}, {saysIOS, iOS}, {saysChromeOS, chromeOS}, {saysWindows, windows},
		{saysMac, macOS}, {saysDarwin, iOS}, {saysFreeBSD, freeBSD}, {saysOpenBSD, openBSD}, {saysLinux, linux},
	}
	browserClues = []clue{
		{saysEdge, edge}, {saysOperaMini, operaMini}, {saysOpera, opera}, {saysVivaldi, vivaldi}, {saysSilk, silk},
		{saysSamsung, samsung}, {saysFalkon, falkon}, {saysNintendo, nintendo}, {saysYandex, yandex}, {saysHuawei, huawei},
		{saysFirefox, firefox}, {saysChrome, chrome}, {saysIE, internetExplorer},
	}
)

func firstOf(clues []clue, seen signs) Class {
	for _, c := range clues {
		if seen.any(c.signs) {
			return c.value
		}
	}
	return 0
}

// classOf judges a user agent by its signs. No list has every bot, so a person must also show a browser or a device.
func classOf(seen signs) Class {
	// Of the browsers, only old ones call themselves "compatible".
	posing := seen.any(saysCompatible) && !seen.any(saysOldBrowser|saysTV|saysConsole)
	if seen.any(listed|saysBot) || posing {
		return bot
	}
	system := firstOf(systemClues, seen)
	device := deviceOf(seen, system)
	browser := browserOf(seen, system)
	class := system | device | browser
	inBrowser := browser != 0 || seen.any(saysEngine|saysWebKit|saysOldBrowser)
	switch {
	case device == 0 && !seen.any(saysConsole):
		return class | unrecognized
	case inBrowser:
		return class | person
	case device == desktop && !seen.any(saysDesktopApp): // Scripts and servers name these systems too.
		return class | unrecognized
	}
	return class | person | app
}

func deviceOf(seen signs, system Class) Class {
	switch {
	case seen.any(saysConsole):
		return 0
	case seen.any(saysTV) && !seen.any(saysPhone):
		return tv
	case seen.any(saysChromeOS):
		return desktop
	case seen.any(saysTablet) && system != windows: // Internet Explorer says "Tablet PC" on any computer.
		return tablet
	case seen.any(saysPhone | saysWindowsPhone):
		return mobile
	case system == iOS && seen.any(saysMac): // Only an iPad asks for desktop sites by default.
		return tablet
	case system == android && seen.any(saysWebKit|saysOpera) && !seen.any(saysMobile):
		return tablet
	case system == android, system == iOS, seen.any(saysMobile):
		return mobile
	case system != 0, seen.any(saysOtherDesktop):
		return desktop
	}
	return 0
}

func browserOf(seen signs, system Class) Class {
	named := firstOf(browserClues, seen)
	switch {
	case named != 0 || !seen.any(saysWebKit):
		return named
	case system == iOS, system == macOS:
		return safari
	case system == android:
		return androidBrowser
	}
	return 0
}
