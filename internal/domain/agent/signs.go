package agent

// signs is a set of things that a user agent shows.
type signs uint64

func (s signs) any(of signs) bool { return s&of != 0 }

const (
	// listed is a name on the list of crawlers, and excused a longer text in which such a name is harmless.
	listed signs = 1 << iota
	excused
	// An Android device's model lies between modelStart and modelEnd.
	modelStart
	modelEnd
	// After appDetails an app describes the device and its user, in free text.
	appDetails

	saysBot
	saysCompatible
	saysOldBrowser
	saysEngine
	saysWebKit
	saysDesktopApp

	saysAndroid
	saysChromeOS
	saysIOS
	saysLinux
	saysFreeBSD
	saysOpenBSD
	saysMac
	saysDarwin
	saysWindows
	saysWindowsPhone
	saysOtherDesktop

	saysTV
	saysTablet
	saysPhone
	saysMobile
	saysConsole

	saysChrome
	saysEdge
	saysFirefox
	saysIE
	saysOpera
	saysOperaMini
	saysVivaldi
	saysSilk
	saysSamsung
	saysFalkon
	saysNintendo
	saysYandex
	saysHuawei
)

// When someone clicks a link in a document, these follow it themselves.
const officeApps = `^Microsoft Office (Word|Excel|PowerPoint|OneNote)/`

// An agent that names a model of Mac comes from someone's own computer.
const macModels = `Mac(Book|mini|Pro)|\biMac|PowerMac|\bMac[12][0-9],`

// patterns are regular expressions in which letter case does not count, and \b is any place where no letter
// adjoins. Each must match few enough texts to be expanded: see literalsOf.
var patterns = []struct {
	sign     signs
	patterns []string
}{
	// Apps and browsers that people use, whose names the list of crawlers has too.
	{excused, []string{`AndroidDownloadManager`, `YandexBrowser`, `Cronet`, officeApps}},
	{modelStart, []string{`[;(] ?Android [0-9]`}},
	{modelEnd, []string{`\)`}},
	{appDetails, []string{` Instagram [0-9]`, ` Barcelona [0-9]`, `FBAN/`, `FB_IAB/`}},

	{saysBot, []string{
		// Only a bot gives an address at which to complain.
		`https?://`, `\bwww\.`, `mailto:`, `\(at\)`, `\[at\]`, `crawl`, `spider`,
		// Kinds of tool that add their name to a browser's agent.
		`scanner`, `Inspector`, `Diagnostics`, `Verification`, `Synthetic`, `[a-z]Agent\b`, `-User/`, `\bGoogle-`, `-Google\b`,
		`Cypress/`, `jsdom/`, `Playwright`, `Puppeteer`, `Selenium`, `SlimerJS`,
		// Link previews.
		`preview`, `unfurl`, `NetworkingExtension`, `com\.apple\.WebKit\.Networking`, `LinkPresentation`, `MessagesViewService`,
		// Shells and runtimes that name a system.
		`PowerShell`, `^(Bun|Dart|Deno|Node|Node\.js)\b`,
	}},
	{saysCompatible, []string{`compatible ?[;,)]`}},
	{saysOldBrowser, []string{`MSIE`, `Konqueror`, `Trident/`, `NetFront`, `IBrowse`, `WebPositive`}},
	{saysEngine, []string{`Gecko`, `KHTML`, `Presto/`, `Browser`, `MIDP`, `Obigo`, `^(Lynx|Links|ELinks|w3m|Dillo|NetSurf)\b`, `Ladybird/`}},
	{saysDesktopApp, []string{`CFNetwork/`, `^Dalvik/`, `^QuickTime`, officeApps, macModels}},
	{saysWebKit, []string{`WebKit`, `Safari/`}},

	{saysAndroid, []string{`Android`, `\bAdr [0-9]`, `^Dalvik/`, `\bSilk/`, `FBAN/FB4A`}},
	{saysChromeOS, []string{`\bCrOS\b`, `Chromebook`}},
	{saysIOS, []string{`iPhone`, `\biPad`, `\biPod`, `\biOS\b`, `\biPh[0-9 ]`, `\biPd[0-9]`, `(Cr|Fx|Edg|OP)iOS/`, `FBIOS`, `Mobile/[12][0-9][a-h]`}},
	{saysLinux, []string{`Linux`, `Ubuntu`}},
	{saysFreeBSD, []string{`FreeBSD`}},
	{saysOpenBSD, []string{`OpenBSD`}},
	{saysMac, []string{`Macintosh`, `Mac ?OS`, `Mac_PowerPC`, macModels}},
	{saysDarwin, []string{`CFNetwork/`}},
	{saysWindows, []string{`Windows`, `\bWin(NT|32|64|95|98)`}},
	{saysWindowsPhone, []string{`Windows (Phone|Mobile|CE)`, `IEMobile`, `WPDesktop`, `\bwds [0-9]`}},
	{saysOtherDesktop, []string{`\bX11\b`, `NetBSD`, `SunOS`, `Haiku`, `BeOS`, `OS/2`, `AmigaOS`, `MorphOS`, `Konqueror`, `^(Lynx|Links|ELinks|w3m|Dillo)\b`}},

	{saysTV, []string{
		`\bTV\b`, `(Smart|Hbb|Net|Google|Android|Apple|Opera|Fire|Inet|LED|Philips)TV`, `\b(A|HD|IP|Mi|Web)TV`, `\btvOS`, `TV ?(Box|Stick)`,
		`BRAVIA`, `\bVIERA`, `Web0S`, `NetCast`, `\bRoku`, `VIDAA`, `VIZIO`, `CrKey`, `Chromecast`, `CE-HTML`, `\bSTB\b`, `\bOMI/`,
		`; ?AFT[a-z]`, `Mi ?BOX`, `SHIELD Android`, `Nexus Player`, `\bBox\b`, `(Sber|Open|Nex)Box`, `[ _][248]K\b`, `UHD\b`, `\bFHD\b`,
		`AQUOS-`, `\bTiVo`, `, (wired|wireless)\)`, `Streaming`, `\bLED-?[2-8][0-9]`, `; (X96|X88|H96|T95|TX[369]|MXQ|HK1)`,
		// A television's model often begins with its size in inches.
		`; (24|28|32|39|40|42|43|49|50|55|58|65|70|75|85)[a-z]`,
	}},
	{saysTablet, []string{
		`\biPad`, `\biPd[0-9]`, `Tablet`, `Tab\b`, `\bPad\b`, `(Media|Mate|Zen|Mi|Multi|Idea|Me|Memo)Pad`, `; MID[0-9]`, `Kindle`, `; KF[a-z]`, `PlayBook`, `\bSM-[TXP][0-9]`, `\bGT-P[0-9]`,
		`\bTB-?[0-9XJQ]`, `Nexus (7|9|10)\b`,
	}},
	{saysPhone, []string{
		`iPhone`, `\biPod`, `\biPh[0-9 ]`, `MIDP`, `Symbian`, `Series ?[46]0`, `BlackBerry`, `\bBB10`, `KAIOS`, `UP\.Browser`,
		`Opera Mini`, `\bMAUI`, `\bWAP\b`, `DoCoMo`, `Obigo`, `\bBREW\b`, `Nokia[0-9]`, `PalmOS`, `Teleca`, `Screen-[0-9]`,
	}},
	{saysMobile, []string{`\bMobile`, `Opera Mobi`, `\bPhone\b`, `\(webOS/`}},
	{saysConsole, []string{`PlayStation`, `\bXbox`, `Nintendo`}},

	{saysChrome, []string{`Chrom(e|ium)/`, `CriOS/`, `CrMo/`}},
	{saysEdge, []string{`\bEdg(e|A|iOS)?/`}},
	{saysFirefox, []string{`Firefox/`, `FxiOS/`}},
	{saysIE, []string{`MSIE`, `Trident/`}},
	{saysOpera, []string{`\bOpera\b`, `\bOP(R|T|X|iOS)/`}},
	{saysOperaMini, []string{`Opera Mini`}},
	{saysVivaldi, []string{`Vivaldi`}},
	{saysSilk, []string{`\bSilk/`}},
	{saysSamsung, []string{`SamsungBrowser`}},
	{saysFalkon, []string{`Falkon/`}},
	{saysNintendo, []string{`NintendoBrowser`}},
	{saysYandex, []string{`YaBrowser`}},
	{saysHuawei, []string{`HuaweiBrowser`}},
}
